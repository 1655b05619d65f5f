"""One module for each part of the product; each has a list named WORKLOADS."""
