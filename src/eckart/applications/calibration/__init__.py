"""`pcr`: principal component regression."""
