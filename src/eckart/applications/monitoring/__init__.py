"""`monitor`: control charts of a process."""
