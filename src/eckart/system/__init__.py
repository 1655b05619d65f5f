"""The process and its machine: threads, memory and optional libraries."""
