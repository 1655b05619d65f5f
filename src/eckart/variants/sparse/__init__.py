"""`sparse_pca`: components that each use few columns."""
