"""`simca`: a model of each class, any of which may refuse a row."""
