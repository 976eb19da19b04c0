"""The explorer as a local page.

It listens on loopback, and answers only its own host and origin. Other users of the machine can reach
loopback too, so the page and its socket need the token in the address. A cookie would go to every local port.
"""

import asyncio
import json
import logging
import secrets
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from weakref import WeakSet

from tornado import httpserver, netutil, web, websocket

from expressive.errors import ExpressiveError
from expressive.views.explorer.messages import Message
from expressive.views.explorer.session import Session

ADDRESS = "127.0.0.1"
STATIC = Path(__file__).with_name("static")

_HOSTS = (ADDRESS, "localhost", "[::1]")
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"


class Guarded(web.RequestHandler):
    def prepare(self) -> Awaitable[None] | None:
        # Another site may point its own name at loopback, or call from its own page. The port is left
        # free in the host, as a tunnel changes it.
        own = f"http://{self.request.host}"
        if self.request.host_name not in _HOSTS or self.request.headers.get("Origin", own) != own:
            raise web.HTTPError(403)
        token = self.get_query_argument("token", "").encode()
        if self.needs_token() and not secrets.compare_digest(token, self.settings["token"].encode()):
            raise web.HTTPError(403)
        return None

    def needs_token(self) -> bool:
        return True

    def write_error(self, status_code: int, **details: object) -> None:
        self.set_header("Content-Type", "text/plain")
        self.finish(f"{status_code}. Open the whole address that expressive explore printed, with its token.")

    def set_default_headers(self) -> None:
        self.set_header("Content-Security-Policy", _POLICY)
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("Cache-Control", "no-cache")


class Files(Guarded, web.StaticFileHandler):
    def needs_token(self) -> bool:
        """The scripts and the style sheet are the package's own, and hold nothing of the user's."""
        return not self.request.path.endswith((".js", ".css"))

    def get_content_type(self) -> str:
        # Windows may list another type for scripts, and a browser then refuses them.
        return "text/javascript" if self.path.endswith(".js") else super().get_content_type()


class Socket(Guarded, websocket.WebSocketHandler):
    def open(self, *args: str, **kwargs: str) -> None:
        loop = asyncio.get_running_loop()

        def send(reply: Message) -> None:
            loop.call_soon_threadsafe(self._write, reply)

        self.set_nodelay(True)
        self._session = Session(send)
        self.settings["sessions"].add(self._session)
        self._write(self.settings["start"])

    def _write(self, message: Message) -> None:
        with suppress(websocket.WebSocketClosedError):
            # A page that closes mid-write leaves its error in the future, which would be logged if unread.
            self.write_message(message).add_done_callback(lambda sent: sent.cancelled() or sent.exception())

    def on_message(self, message: str | bytes) -> None:
        try:
            self._session.receive(json.loads(message))
        except (ValueError, KeyError, TypeError):
            self.close(1003, "not a request")

    def on_close(self) -> None:
        self._session.close()


def serve(start: Message, port: int, browser: bool) -> None:
    """Print the page's address, and serve it until Ctrl-C. Port 0 takes a free one."""
    with suppress(KeyboardInterrupt), TemporaryDirectory() as private:

        def announce(url: str) -> None:
            print(f"The explorer is at {url} (Ctrl-C stops it).", flush=True)
            if browser:
                _open_in_browser(url, Path(private))

        asyncio.run(_serve(start, port, announce))


def _open_in_browser(url: str, private: Path) -> None:
    """Go by way of a private file, since every user can read the command line that starts the browser."""
    page = private / "open.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', "utf-8")
    # A browser in the terminal would block the server.
    Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


async def _serve(start: Message, port: int, announce: Callable[[str], None]) -> None:
    try:
        [socket] = netutil.bind_sockets(port, ADDRESS)
    except OSError as fault:
        raise ExpressiveError(
            f"cannot listen on {port}: {fault.strerror}. Give another, or leave it out."
        ) from None
    sessions: WeakSet[Session] = WeakSet()
    files = {"path": str(STATIC), "default_filename": "index.html"}
    logging.getLogger("tornado").setLevel(logging.ERROR)
    token = secrets.token_hex(24)
    application = web.Application(
        [("/socket", Socket), ("/(.*)", Files, files)], start=start, sessions=sessions, token=token
    )
    server = httpserver.HTTPServer(application)
    server.add_socket(socket)
    announce(f"http://{ADDRESS}:{socket.getsockname()[1]}/?token={token}")
    try:
        await asyncio.Event().wait()
    finally:
        server.stop()
        for session in sessions:
            session.close()
