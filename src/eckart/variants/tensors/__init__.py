"""`multilinear_pca`, `tucker` and `parafac`: components of arrays with many axes."""
