"""`analyze`: a PCA with all that is needed to interpret it."""
