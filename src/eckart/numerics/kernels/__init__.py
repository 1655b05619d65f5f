"""Loops that BLAS lacks, written for Numba. Reach them through `runtime.run_kernel`."""

# The modules and packages that export kernels. Each is compiled to one file, the slowest first.
FAMILIES = "gram", "dense", "eigen", "sparse", "genotypes", "gaps", "images", "counts"
# The dense kernels read rows of any of these types, and are told which by its place here.
STORED_TYPES = "f8", "f4", "u1", "i8", "i4", "i2", "i1", "u2", "u4", "u8"

# The sparse kernels take this many vectors at a time: in float32, a cache line for each column.
SPARSE_LANES = 16
# Their sums in float32 run over at most this many rows before they move to float64.
FLOAT32_ROWS = 4096
# An image's coefficients count up to this size, so that what is expected of one stays below 2**16.
LARGEST_SIZE = 1023
# The genotype kernels take this many vectors at a time, and this many groups of four variants.
CALL_LANES, SWEPT_GROUPS = 16, 8
# A table has a line for each byte. The spare ones keep the tables' busiest lines apart in cache.
TABLE_LINES = 256 + 5
# The lines of so many samples stay in a core's own cache, and their sums in float32 stay short.
SAMPLE_TILE = 6144
