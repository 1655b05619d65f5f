"""One tab's Bokeh document: its plots, and the link that carries the rest of the page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bokeh.core import properties
from bokeh.document import Document
from bokeh.model import DataModel

from eckart.arrays import Array
from eckart.present.explore.panels import PLOTS, Screen, tip_html
from eckart.present.explore.plots.scene import Scene
from eckart.present.explore.web.canvas import Canvas
from eckart.present.explore.worker import Worker


class Link(DataModel):
    """What page.js and Python tell each other.

    Attributes:
        action, is_dark: from the browser. An action is a count, a control's name and its value.
        panels, tip, status: for the browser to show.
        done: the count of the last action that has been obeyed and drawn.
    """

    action = properties.Any(default=None)
    is_dark = properties.Bool(default=False)
    panels = properties.Any(default=None)
    tip = properties.String(default="")
    status = properties.String(default="")
    done = properties.Int(default=0)


class Board:
    def __init__(self, worker: Worker, document: Document) -> None:
        self._worker, self._document = worker, document
        self._screen: Screen | None = None
        self._link: Any = Link(name="link")
        self._canvases = {
            name: Canvas(self._pick, self._hover, has_tools=name != "scree") for name in PLOTS
        }
        for name, canvas in self._canvases.items():
            canvas.plot.name = name
            document.add_root(canvas.plot)
        document.add_root(self._link)
        self._link.on_change("action", self._act)
        self._link.on_change("is_dark", lambda attr, old, new: self._draw(worker.screen))
        self._refresh()
        listener = partial(self._soon, self._refresh)
        worker.listeners.add(listener)
        document.on_session_destroyed(lambda context: worker.listeners.discard(listener))

    def _soon(self, work: Callable[[], None]) -> None:
        """The only safe way to reach a document from another thread."""
        self._document.add_next_tick_callback(lambda: work())

    def _refresh(self) -> None:
        if self._worker.screen is not self._screen:
            self._draw(self._worker.screen)
        self._link.status = self._worker.status

    def _draw(self, screen: Screen) -> None:
        self._screen = screen
        # Each change is a message of its own, and the browser would paint after every one.
        for canvas in self._canvases.values():
            canvas.plot.hold_render = True
        for name, canvas in self._canvases.items():
            canvas.show(screen.scenes.get(name), self._link.is_dark)
        self._link.update(panels=screen.panels, tip="")
        for canvas in self._canvases.values():
            canvas.plot.hold_render = False

    def _act(self, attr: str, old: Any, action: Any) -> None:
        count, name, value = action

        def finish() -> None:
            self._refresh()
            self._link.done = count

        future = self._worker.submit(self._worker.explorer.act, name, value)
        future.add_done_callback(lambda _: self._soon(finish))

    def _pick(self, scene: Scene, points: Array, is_added: bool) -> None:
        explorer, shown = self._worker.explorer, self._screen and self._screen.shown

        def pick() -> None:
            # The points are those of the fit that the user saw, which a refit may have replaced.
            if shown and explorer.shown and explorer.shown.fitted is shown.fitted:
                explorer.pick(scene.subject, points, is_added)

        self._worker.submit(pick)

    def _hover(self, scene: Scene, at: int | None) -> None:
        shown = self._screen and self._screen.shown
        self._link.tip = tip_html(shown, scene.subject, at) if shown and at is not None else ""
