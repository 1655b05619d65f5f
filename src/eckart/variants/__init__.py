"""Variants of PCA, with a folder for each."""
