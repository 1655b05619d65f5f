"""What data can do, with one file for each kind of data."""
