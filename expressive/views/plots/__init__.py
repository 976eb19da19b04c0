"""Figures fit for a paper. The module with a figure's name can `measure` its numbers, and `draw` them."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import is_tree
from expressive.errors import ExpressiveError
from expressive.inputs.outputs import File, as_path
from expressive.views.subject import Subject

if TYPE_CHECKING:
    from expressive.views.plots.canvas import Plot

FIGURES = ("tree", "histogram", "growth", "spectrum", "matrix", "path")
FORMATS = ("svg", "pdf", "png")

TEXT_WIDTH = 6.5  # Inches, in a one-column paper.
NARROW_WIDTH = 3.6  # On a phone.


@dataclass(frozen=True)
class Measured:
    """The numbers of a figure, which can be drawn at any width without being computed again."""

    name: str
    subject: Subject
    module: ModuleType
    numbers: Any

    def draw(self, width: float) -> "Plot":
        from expressive.views.plots.canvas import styled

        with styled():
            figure: Plot = self.module.draw(self.subject, self.numbers, width)
        return figure


def measure(name: str, subject: Subject) -> Measured:
    module = import_module(f"{__name__}.{_module_for(name, subject.graph)}")
    return Measured(name, subject, module, module.measure(subject))


def _module_for(name: str, graph: Graph) -> str:
    """Where a figure has no meaning for an architecture, another stands in for it."""
    if name == "tree" and not is_tree(graph):
        return "layers"
    return "depths" if name == "growth" and graph.net.kind != "conv" else name


def draw(name: str, subject: Subject, width: float = TEXT_WIDTH) -> "Plot":
    return measure(name, subject).draw(width)


def format_of(out: File | None) -> str:
    """The format that a figure's file name asks for, or "" without a file."""
    form = "" if out is None else as_path(out).suffix.lower().removeprefix(".")
    if out is not None and form not in FORMATS:
        raise ExpressiveError(f"{out}: the name must end in .svg, .pdf or .png.")
    return form
