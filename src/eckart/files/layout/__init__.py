"""Where a table lies among rows of cells, and what each of its rows and columns is."""
