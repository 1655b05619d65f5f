"""Loops that BLAS lacks, written for Numba. Reach them through `runtime.run_kernel`."""

# The modules and packages that export kernels. Each is compiled to one file, the slowest first.
FAMILIES = "gram", "dense", "eigen", "sparse", "gaps", "images"
# The dense kernels read rows of any of these types, and are told which by its place here.
STORED_TYPES = "f8", "f4", "u1", "i8", "i4", "i2", "i1", "u2", "u4", "u8"

# The sparse kernels take this many vectors at a time: in float32, a cache line for each column.
SPARSE_LANES = 16
# Their sums in float32 run over at most this many rows before they move to float64.
FLOAT32_ROWS = 4096
# An image's coefficients count up to this size, so that what is expected of one stays below 2**16.
LARGEST_SIZE = 1023
