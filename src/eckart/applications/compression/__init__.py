"""`compress` and `decompress`: stacks of images, and their file format."""
