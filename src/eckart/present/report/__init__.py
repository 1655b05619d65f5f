"""The report on an analysis."""
