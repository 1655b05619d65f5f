"""What every result shares, and the model of a plain PCA."""
