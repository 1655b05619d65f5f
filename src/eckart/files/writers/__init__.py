"""A writer for each format of table."""
