"""PCA at work: monitoring, faces, compression, fields and orthogonal regression."""
