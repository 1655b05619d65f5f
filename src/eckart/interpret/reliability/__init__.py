"""`reliability`: how consistently the items of a scale measure one thing."""
