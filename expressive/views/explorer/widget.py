"""The explorer in Jupyter."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import anywidget
import traitlets

from expressive.checker.graph.partition import Rows
from expressive.inputs.network import Network
from expressive.views.explorer.messages import Message, Request
from expressive.views.explorer.session import Session
from expressive.views.explorer.settings import read_settings

STATIC = Path(__file__).with_name("static")

_IMPORT = re.compile(r'^import .* from "\./(.+)";$', re.MULTILINE)


def one_module(entry: str) -> str:
    """A module after all that it imports, since anywidget takes one text. Top-level names must differ."""
    sources: dict[str, str] = {}
    pending = [entry]
    for name in pending:
        sources[name] = (STATIC / name).read_text("utf-8")
        pending += set(_IMPORT.findall(sources[name])).difference(pending)
    order = TopologicalSorter({name: _IMPORT.findall(source) for name, source in sources.items()})
    return "\n".join(_IMPORT.sub("", sources[name]) for name in order.static_order())


class Explorer(anywidget.AnyWidget):  # type: ignore[misc]
    """The interactive view. `network` and `rows` are what it shows now."""

    _esm = one_module("widget.js")
    _css = (STATIC / "explorer.css").read_text("utf-8")
    start = traitlets.Dict().tag(sync=True)
    settings = traitlets.Dict().tag(sync=True)

    def __init__(self, start: Message) -> None:
        self._session = Session(self.send)
        super().__init__(start=start, settings=start["settings"])
        self.on_msg(self._receive)

    @property
    def network(self) -> Network:
        return read_settings(self.settings).network

    @property
    def rows(self) -> Rows:
        return read_settings(self.settings).rows

    def _receive(self, widget: object, request: Request, buffers: object) -> None:
        self._session.receive(request)

    def close(self) -> None:
        self._session.close()
        super().close()

    def __repr__(self) -> str:
        return "<The explorer. Run this cell in Jupyter to use it.>"
