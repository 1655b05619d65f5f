"""`eof`: patterns of a gridded field."""
