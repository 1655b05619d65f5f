"""Loops that BLAS lacks, written for Numba. Reach them through `runtime.run_kernel`."""

# The sparse kernels take this many vectors at a time: in float32, a cache line for each column.
SPARSE_LANES = 16
# Their sums in float32 run over at most this many rows before they move to float64.
FLOAT32_ROWS = 4096
