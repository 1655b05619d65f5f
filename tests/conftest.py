import os

# Tests exercise the kernels, even in a checkout where none were built.
os.environ.setdefault("ECKART_KERNELS", "wait")
