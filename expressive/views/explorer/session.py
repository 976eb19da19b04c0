"""Answering a front end in worker processes, so that any work can be cancelled.

A request is `{lane, id, ask, ...}`, and replaces the one before it in its lane; `ask: null` only cancels.
Replies carry the `id` and a `part` of the answer, `progress`, or the `end`, which may bring an `error`
and the `keys` of the settings at fault.
A file to open comes first, as messages `{name, offset, chunk}`.
"""

import threading
from base64 import b64decode
from collections.abc import Callable
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from expressive.views.explorer.messages import Message, Request
from expressive.views.explorer.worker import Worker

LANES = ("rank", "panel", "formula", "file", "open")

# A worker drops unwanted work at once, unless it is inside a library. After so long, a new worker is quicker.
_PATIENCE_SECONDS = 1.5
_IDLE_SECONDS = 900
_POLL_SECONDS = 0.02


class Session:
    """`send` is called from other threads."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._lanes = {name: Lane(send) for name in LANES}
        self._folder = TemporaryDirectory()

    def receive(self, request: Request) -> None:
        if "chunk" in request:
            with self._upload(request).open("ab" if request["offset"] else "wb") as file:
                file.write(b64decode(request["chunk"]))
            return
        if request["ask"] == "open":
            request["path"] = str(self._upload(request))
        lane = self._lanes[request["lane"]]
        if request["ask"] and "id" not in request:
            raise ValueError("a request needs an id")
        lane.want(request if request["ask"] else None)

    def _upload(self, request: Request) -> Path:
        """Where a file is saved. Of the name that the page gives, only a known suffix is used."""
        suffix = Path(request["name"]).suffix.lower()
        return Path(self._folder.name, "upload" + (suffix if suffix in (".onnx", ".json") else ".toml"))

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()
        self._folder.cleanup()


class Lane:
    """One worker, which starts when it is needed, and the latest request for it."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._changed = threading.Condition()
        self._wanted: Request | None = None
        self._running = self._closed = False
        self._worker: Worker | None = None

    def want(self, request: Request | None) -> None:
        with self._changed:
            if self._wanted:
                self._send({"id": self._wanted["id"], "end": "cancelled"})
            self._wanted = request
            self._changed.notify()
            if request and not self._running:
                self._running = True
                threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed, self._wanted = True, None
            self._changed.notify()
            self._stop_worker()

    def _stop_worker(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._wanted or self._closed, _IDLE_SECONDS)
                request = self._wanted
                if request is None or self._closed:
                    self._stop_worker()
                    self._running = False
                    return
                worker = self._worker = self._worker or Worker()
            try:
                self._follow(worker, request)
            except (EOFError, OSError):
                with self._changed:
                    self._stop_worker()
                error = "The computation stopped, perhaps for lack of memory. Try a smaller network."
                self._pass_on(request, {"end": "failed", "error": error})

    def _follow(self, worker: Worker, request: Request) -> None:
        """Pass the worker's replies on until it ends, or raise TimeoutError if it ignores a cancellation."""
        pipe, deadline = worker.ready(), inf
        pipe.send(request)
        while monotonic() < deadline:
            if pipe.poll(_POLL_SECONDS):
                reply = pipe.recv()
                self._pass_on(request, reply)
                if "end" in reply:
                    return
            if self._wanted is not request and deadline == inf:
                pipe.send(None)
                deadline = monotonic() + _PATIENCE_SECONDS
        raise TimeoutError

    def _pass_on(self, request: Request, reply: Message) -> None:
        with self._changed:
            if self._wanted is request:
                self._send({"id": request["id"], **reply})
                self._wanted = None if "end" in reply else request
