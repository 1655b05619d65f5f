"""Bytes to tables and back, and the container of saved results."""
