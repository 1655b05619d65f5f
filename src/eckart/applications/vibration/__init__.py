"""`pod` and `spectral_pca`: modes of snapshots and signals."""
