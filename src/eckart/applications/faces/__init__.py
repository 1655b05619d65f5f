"""`eigenfaces`: recognising faces."""
