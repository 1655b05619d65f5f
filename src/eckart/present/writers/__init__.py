"""A module for each kind of file that a page is saved as, with a function `write(page, path)`."""
