"""The page in a browser: its server, and the Bokeh models that draw scenes."""
