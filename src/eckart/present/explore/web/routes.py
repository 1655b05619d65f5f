"""Everything that the server answers, behind one check of who is asking."""

import asyncio
import re
import secrets
import tempfile
import weakref
from importlib.resources import files
from pathlib import Path
from typing import Any

from bokeh.server.tornado import BokehTornado
from bokeh.server.views.session_handler import SessionHandler
from bokeh.settings import settings
from tornado.httputil import HTTPServerRequest
from tornado.web import HTTPError, RedirectHandler, RequestHandler, stream_request_body

from eckart.files.stored import Stored
from eckart.present.explore import panels
from eckart.present.explore.dataset import File
from eckart.present.explore.downloads import DOWNLOADS
from eckart.present.explore.web.board import Board
from eckart.present.explore.worker import Worker
from eckart.present.text import printable

_OWN = files("eckart.present") / "templates" / "explore"
ASSETS: dict[str, tuple[Any, str]] = {
    "page.js": (_OWN / "page.js", "text/javascript"),
    "page.css": (_OWN / "page.css", "text/css"),
    "bokeh.js": (settings.bokehjs_path() / "js" / "bokeh.min.js", "text/javascript"),
}
HEADERS = {
    # The browser itself then refuses any other script, and any other host.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Routes(BokehTornado):
    """Bokeh's application, of whose own routes only the socket can be reached.

    Attributes:
        folder: where uploads are kept.
    """

    def __init__(self, worker: Worker, token: str, port: int, folder: Path) -> None:
        self.worker, self.folder, self._token = worker, folder, token
        # A browser leaves the default port out of a request.
        ending = "" if port == 80 else f":{port}"
        self._hosts = [f"127.0.0.1{ending}", f"localhost{ending}"]
        super().__init__(
            self._fill,
            prefix=token,
            extra_websocket_origins=self._hosts,
            session_token_expiration=24 * 3600,
            include_headers=[],
            include_cookies=[],
            # Tornado would log each address, and with it the token.
            log_function=lambda handler: None,
        )

    def _fill(self, document: Any) -> None:
        Board(self.worker, document)

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        token, slash, route = request.path.removeprefix("/").partition("/")
        origin = request.headers.get("Origin")
        # A browser names its origin on every socket and upload, but not on a plain GET.
        may_omit = request.method == "GET" and route != "ws"
        is_own = origin == f"http://{request.host}" or (origin is None and may_omit)
        has_token = secrets.compare_digest(token.encode(), self._token.encode())
        if not (has_token and is_own and request.headers.get("Host") in self._hosts):
            return self.get_handler_delegate(request, Refusal, {"status": 403})
        if route == "ws":
            return super().find_handler(request, **kwargs)
        if not slash:
            return self.get_handler_delegate(request, RedirectHandler, {"url": f"/{token}/"})
        if not route:
            own = {"application_context": self.applications["/"], "bokeh_websocket_path": ""}
            return self.get_handler_delegate(request, Page, own)
        handlers = (
            {"upload": Upload} | dict.fromkeys(ASSETS, Asset) | dict.fromkeys(DOWNLOADS, Download)
        )
        if route not in handlers:
            return self.get_handler_delegate(request, Refusal, {"status": 404})
        return self.get_handler_delegate(request, handlers[route], path_args=[route.encode()])


class Handler(RequestHandler):
    application: Routes

    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)


@stream_request_body
class Refusal(Handler):
    """Answers before any body is read."""

    def initialize(self, status: int) -> None:
        self._status = status

    def prepare(self) -> None:
        self.send_error(self._status)

    def data_received(self, chunk: bytes) -> None:
        pass


class Page(Handler, SessionHandler):  # type: ignore[misc]
    async def get(self) -> None:
        session = await self.get_session()  # type: ignore[misc]
        lang = self.application.worker.explorer.lang
        template = panels.environment().get_template("page.html")
        most = panels.MOST_UPLOAD_BYTES
        self.write(template.render(session=session.token, plots=panels.PLOTS, lang=lang, most=most))


class Asset(Handler):
    def get(self, name: str) -> None:
        path, kind = ASSETS[name]
        self.set_header("Content-Type", f"{kind}; charset=utf-8")
        self.write(path.read_bytes())


class Download(Handler):
    async def get(self, name: str) -> None:
        explorer = self.application.worker.explorer

        def content() -> bytes:
            if explorer.shown is None:
                raise ValueError("there is no fit to take away yet")
            explorer.progress(explorer.say("Writing the file…"))
            with tempfile.TemporaryDirectory(dir=self.application.folder) as folder:
                DOWNLOADS[name](explorer.shown, Path(folder, name))
                return Path(folder, name).read_bytes()

        written = await asyncio.wrap_future(self.application.worker.submit(content))
        if written is None:
            raise HTTPError(409)  # The page says why.
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f'attachment; filename="{name}"')
        self.write(written)


@stream_request_body
class Upload(Handler):
    """The body is the file, which goes to disk as it comes, under a name of the server's."""

    SUPPORTED_METHODS = ("POST",)
    _file: Any = None

    def prepare(self) -> None:
        self._name = printable(re.split(r"[/\\]", self.get_query_argument("name"))[-1])[-200:]
        # The page sends only the size of a file that is too large.
        sizes = (
            self.get_query_argument("size", "0"),
            self.request.headers.get("Content-Length", "0"),
        )
        most = panels.MOST_UPLOAD_BYTES
        if not all(size.isdecimal() and len(size) < 20 and int(size) <= most for size in sizes):
            self.application.worker.submit(self._refuse, most)
            self.send_error(413)
            return
        self.request.connection.set_max_body_size(most)  # type: ignore[union-attr]
        ending = re.search(r"(\.[A-Za-z0-9]{1,8}){0,2}$", self._name)
        self._file = tempfile.NamedTemporaryFile(  # noqa: SIM115
            suffix=ending and ending[0], dir=self.application.folder, delete=False
        )

    def data_received(self, chunk: bytes) -> None:
        if self._file is not None:
            self._file.write(chunk)

    async def post(self, route: str) -> None:
        self._file.close()
        path, self._file = Path(self._file.name), None
        await asyncio.wrap_future(self.application.worker.submit(self._open, path))

    def on_connection_close(self) -> None:
        super().on_connection_close()
        if self._file is not None:
            self._file.close()
            Path(self._file.name).unlink(missing_ok=True)

    def _open(self, path: Path) -> None:
        if not path.stat().st_size:
            raise ValueError(f"{self._name} is empty: save or export it again")
        stored = Stored(path)
        stored.name = self._name
        # The copy lasts while an undo could lead back to it.
        weakref.finalize(stored, path.unlink, missing_ok=True)
        self.application.worker.explorer.open(File(stored))

    def _refuse(self, most: int) -> None:
        phrase = (
            "{name} is over the limit of {size:,g} MB: give its path to eckart explore instead."
        )
        say = self.application.worker.explorer.say
        raise ValueError(say(phrase, name=self._name, size=most / 1e6))
