"""Results as text, plots and reports."""
