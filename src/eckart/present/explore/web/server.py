"""The server, in a thread of its own, so that a notebook goes on working beside it."""

import asyncio
import html
import secrets
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets

from eckart.present.explore.explorer import Explorer
from eckart.present.explore.web.routes import Routes
from eckart.present.explore.worker import Worker

LOOPBACK = "127.0.0.1"
# Of any request but an upload.
MOST_BODY_BYTES = 65_536


class Exploration:
    """A page that is being served. A notebook shows it, and any browser can open its `url`."""

    def __init__(self, explorer: Explorer, port: int = 0) -> None:
        try:
            sockets = bind_sockets(port, LOOPBACK)
        except OSError as error:
            raise ValueError(
                f"port {port} cannot be used ({error.strerror}): give another"
            ) from None
        self._token, self._port = secrets.token_urlsafe(24), sockets[0].getsockname()[1]
        self.worker = Worker(explorer)
        self._folder = tempfile.TemporaryDirectory(prefix="eckart-", ignore_cleanup_errors=True)
        started: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(sockets, started)), daemon=True
        )
        self._thread.start()
        started.result()

    @property
    def url(self) -> str:
        """Whoever has this address, on this machine, can read the table."""
        return f"http://{LOOPBACK}:{self._port}/{self._token}/"

    @property
    def result(self) -> Any:
        """The fit that is on the page, or None."""
        shown = self.worker.screen.shown
        return shown and shown.fitted.result

    def close(self) -> None:
        """Stop serving, and delete the copies of uploaded files."""
        if self._thread.is_alive():
            self._loop.add_callback(self._closing.set)
            self._thread.join()
        self.worker.stop()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"eckart's page is at {self.url}"

    def _repr_html_(self) -> str:
        url, style = html.escape(self.url), "width: 100%; height: 900px; border: 0"
        link = f'<a href="{url}" target="_blank" rel="noreferrer">Open in a tab</a>'
        frame = f'src="{url}" title="eckart" style="{style}" allow="clipboard-write"'
        return f"{link}<iframe {frame}></iframe>"

    async def _serve(self, sockets: list[Any], started: Future[None]) -> None:
        try:
            self._loop, self._closing = IOLoop.current(), asyncio.Event()
            routes = Routes(self.worker, self._token, self._port, Path(self._folder.name))
            routes.initialize(self._loop)
            server = HTTPServer(routes, max_body_size=MOST_BODY_BYTES)
            server.add_sockets(sockets)
            routes.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await self._closing.wait()
        server.stop()
        for session in routes.get_sessions("/"):
            for connection in list(session._subscribed_connections):
                connection._socket.close()
        await server.close_all_connections()
        routes.stop()
