"""Relatives of PCA, with one file for each method."""
