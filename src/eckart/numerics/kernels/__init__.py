"""Loops that BLAS lacks, written for Numba. Reach them through `compiling.run_kernel`."""

# The sparse kernels take this many vectors at a time: in float32, a cache line for each column.
SPARSE_LANES = 16
