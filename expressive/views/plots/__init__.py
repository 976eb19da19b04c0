"""Figures fit for a paper. Matplotlib is loaded with the first of them.

canvas    the style, the colours and the title that all figures share
wiring    the tree with its cut, or else the layers with their frontier
weights   the rank as the weights vary: at random, or along a line
growth    what more patches, layers or weights buy
matrices  the matricization, and its singular values
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from expressive.errors import ExpressiveError
from expressive.inputs.outputs import File, as_path
from expressive.inputs.weight_bits import require_supported
from expressive.views.subject import Subject

if TYPE_CHECKING:
    from expressive.views.plots.canvas import Measured, Plot

# Each figure is measured by the function that has its name, in this file.
_FILES = {
    "tree": "wiring",
    "histogram": "weights",
    "growth": "growth",
    "spectrum": "matrices",
    "matrix": "matrices",
    "path": "weights",
}
FIGURES = tuple(_FILES)
FORMATS = ("svg", "pdf", "png")

TEXT_WIDTH = 6.5  # Inches, in a one-column paper.
NARROW_WIDTH = 3.6  # On a phone.


def measure(name: str, subject: Subject) -> "Measured":
    require_supported(f"the figure {name}", subject.graph.net)
    measured: Measured = resolve_name(f"{__name__}.{_FILES[name]}:{name}")(subject)
    return measured


def draw(name: str, subject: Subject, width: float = TEXT_WIDTH) -> "Plot":
    return measure(name, subject).draw(width)


def format_of(out: File | None) -> str:
    """The format that a figure's file name asks for, or "" without a file."""
    form = "" if out is None else as_path(out).suffix.lower().removeprefix(".")
    if out is not None and form not in FORMATS:
        raise ExpressiveError(f"{out}: the name must end in .svg, .pdf or .png.")
    return form
