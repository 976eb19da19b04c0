"""What all figures share: the style, the colours, the title, and the way out to bytes."""

import io
import textwrap
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import log10
from typing import NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# From Okabe and Ito's palette for colour-blind readers. Series differ in their markers too.
BLUE, ORANGE, VERMILION = "#0072b2", "#f0b446", "#c44e00"
GREEN, PURPLE, GREY, PALE = "#00805d", "#cc79a7", "#8a94a1", "#c9d0d9"

_STYLE = {
    "font.size": 9,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # A user's dollar signs stay text.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "expressive",  # With the dates left out, the same figure gives the same bytes.
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
LETTERS_PER_INCH = 14
_LINE_INCHES = 0.17
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def styled() -> Iterator[None]:
    """Our style in place of the user's. It decorates each function that draws."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class Plot(Figure):
    """A Matplotlib figure with a `caption` that says how to read it. It shows itself in a notebook."""

    caption = ""

    def to_bytes(self, form: str, dpi: int = 300) -> bytes:
        buffer = io.BytesIO()
        with styled():
            self.savefig(buffer, format=form, dpi=dpi, metadata=_NO_DATE[form])
        return buffer.getvalue()

    def to_url(self) -> str:
        """The figure as SVG in a data URL, for a page that loads nothing."""
        return f"data:image/svg+xml;base64,{b64encode(self.to_bytes('svg')).decode()}"

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png", 110)


class Measured(NamedTuple):
    """The numbers of a figure, and a function that draws them so many inches wide."""

    numbers: object
    draw: Callable[[float], Plot]


def new_plot(width: float, height: float, title: str, about: str, caption: str) -> Plot:
    """An empty figure of about this height, under its finding and the network that it is `about`."""
    letters = int(width * LETTERS_PER_INCH)
    lines = [line for text in (title, about) for line in textwrap.wrap(text, letters, break_on_hyphens=False)]
    figure = Plot(figsize=(width, height + _LINE_INCHES * len(lines)), layout="constrained")
    figure.caption = caption
    figure.suptitle("\n".join(lines), fontsize=9, linespacing=1.4)
    return figure


def legend_below(figure: Plot, handles: Sequence[Artist], each: float) -> None:
    """A legend under the axes, in as many columns of `each` inches as fit."""
    columns = max(int(figure.get_figwidth() / each), 1)
    figure.legend(handles=handles, loc="outside lower center", ncols=columns)


def power_of_ten(axis: Axis) -> None:
    """Label an axis of exponents. Matplotlib's own log scale ends at 1e308, and needs math text."""
    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda power, _: "10" + f"{power:.0f}".translate(_RAISED) if power else "1")


def label_logarithms(axis: Axis, top: float) -> None:
    """Label an axis of decimal logarithms with their numbers, as far as `top`."""
    if top < 3:
        numbers = [n for n in (1, 2, 5, 10, 20, 50, 100, 200, 500) if log10(n) <= top]
        axis.set_ticks([log10(n) for n in numbers], [str(n) for n in numbers])
        return
    power_of_ten(axis)
    axis.set_ticks([tick for tick in axis.get_major_locator().tick_values(0, top) if 0 <= tick <= top])
