"""`elastic_map`: principal curves and surfaces."""
