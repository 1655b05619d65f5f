"""The interactive page. Only `web` imports Bokeh: the rest decides what is shown."""
