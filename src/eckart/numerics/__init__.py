"""Small dense algebra, compiled kernels and the sign rule."""
