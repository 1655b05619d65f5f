"""A page's picture as a matplotlib figure, whatever the user's own settings of matplotlib."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from eckart.present.page import Picture

# Inches around a picture's axes, for its labels and legend.
MARGIN = 3.0
INK = "#1f2933"

DRAWING = {
    # Text stays text, so the page is small, can be searched, and takes its fonts from the browser.
    "svg.fonttype": "none",
    "svg.hashsalt": "eckart",
    "font.size": 10.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa5b1",
    "xtick.color": "#9aa5b1",
    "ytick.color": "#9aa5b1",
    "xtick.labelcolor": "#3e4c59",
    "ytick.labelcolor": "#3e4c59",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "axes.labelsize": 10,
}
# Two threads that borrowed matplotlib's global settings at once could leave them changed.
_SETTINGS_LOCK = threading.Lock()


@contextmanager
def drawn(picture: Picture) -> Iterator[Figure]:
    """The picture with wide margins, to be saved within the block and cropped to its labels."""
    settings: Any = {**matplotlib.rcParamsDefault, **DRAWING}
    del settings["backend"]
    size = np.array(picture.size) + 2 * MARGIN
    with _SETTINGS_LOCK, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(tuple(size), dpi=144, frameon=False)
        picture.draw(figure.add_axes((*(MARGIN / size), *(picture.size / size))))
        yield figure
