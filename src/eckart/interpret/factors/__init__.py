"""`factor_analysis`."""
