"""`robust_pca`: components that resist outlying rows."""
