"""The thread that does the user's actions in order, so that the server stays free to answer."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from eckart.present.explore.explorer import Explorer
from eckart.present.explore.panels import Screen, screen_of


class Worker:
    """Every tab shows its one explorer, so reloading the page loses nothing.

    Attributes:
        status: what is being done, or "".
        listeners: are called, from the worker's thread, when the screen or the status changes.
    """

    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self.status = explorer, ""
        self.screen: Screen = screen_of(explorer)
        self.listeners: set[Callable[[], None]] = set()
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        explorer.progress = self._tell
        # An executor's thread would make Ctrl-C wait for a long fit to end.
        threading.Thread(target=self._run, name="eckart-explore", daemon=True).start()

    def submit(self, action: Callable[..., Any], *given: Any) -> Future[Any]:
        """The future has what the action returned, or None if it failed."""
        future: Future[Any] = Future()
        self._jobs.put((future, action, given))
        return future

    def stop(self) -> None:
        self._jobs.put(None)

    def _run(self) -> None:
        explorer = self.explorer
        for future, action, given in iter(self._jobs.get, None):
            result = explorer.do(action, *given)
            if (screen := explorer.do(screen_of, explorer)) is None:
                # The fit cannot be drawn, but its controls and the reason can.
                explorer.shown = None
                screen = screen_of(explorer)
            self.screen = screen
            self._tell("")
            future.set_result(result)

    def _tell(self, status: str) -> None:
        self.status = status
        for listener in list(self.listeners):
            listener()
