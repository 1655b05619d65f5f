"""Threads, small dense algebra, compiled kernels and the sign rule."""
