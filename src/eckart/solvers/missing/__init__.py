"""The route for data with missing cells."""
