"""`kernel_pca`: components in a kernel's feature space."""
