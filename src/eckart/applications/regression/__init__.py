"""Regression through principal components."""
