"""Drawing without a screen, and reading back what was drawn."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

AWKWARD = ["<script>alert(1)</script>", "$x^$", "_first", r"a\b & 50%", "$5 to $6"]


def new_axes(size=(6.4, 4.8)):
    figure = Figure(size, dpi=72)
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def drawn_texts(ax):
    """Every text that shows once the figure is drawn."""
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.figure.findobj(Text) if text.get_visible()]


def overlapping_labels(ax):
    ax.figure.canvas.draw()
    boxes = [(text.get_text(), text.get_window_extent()) for text in ax.texts if text.get_visible()]
    return [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)]
