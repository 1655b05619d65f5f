"""Maps of rows and categories: correspondence analysis, simple or multiple, and of distances."""
