"""Our words and formulas as plain text and as HTML. Every function here escapes what it is given."""

import re
from functools import lru_cache
from html import escape

from expressive.checker.sizes.terms import Term
from expressive.search.closed_form import to_latex, to_sympy
from expressive.views.glossary import SYMBOLS

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def plain_formula(term: object) -> str:
    """A formula as one writes it in a message."""
    return str(term).replace("**", "^").replace("==", "=")


def symbols_of(formula: str) -> str:
    """What the letters of a formula stand for.

    >>> symbols_of("Min(M, r0)**3*r1")
    'M is the number of templates, and r0, r1 are the channels of layers 0, 1'
    """
    said = [
        f"{letter} is {meaning}"
        for letter, meaning in SYMBOLS.items()
        if re.search(rf"\b{letter}\b", formula)
    ]
    layers = sorted(set(re.findall(r"\br(\d+)\b", formula)), key=int)
    if len(layers) == 1:
        said.append(f"r{layers[0]} is the number of channels of layer {layers[0]}")
    elif layers:
        shown = layers if len(layers) <= 3 else [layers[0], "...", layers[-1]]
        names = ", ".join(f"r{layer}" if layer.isdigit() else layer for layer in shown)
        said.append(f"{names} are the channels of layers {', '.join(shown)}")
    return f"{', '.join(said[:-1])}, and {said[-1]}" if len(said) > 1 else "".join(said)


@lru_cache(64)
def mathml(term: Term) -> str:
    from latex2mathml.converter import convert

    latex = to_latex(to_sympy(term))
    return convert(rf"\displaystyle {latex}")


def prose(text: str) -> str:
    """A sentence as HTML, with its powers raised, the layer in r0 lowered, and `commands` set as code.

    >>> prose("r0 < 3^64 (about 3.43e30): see `rank`")
    'r₀ &lt; 3<sup>64</sup> <small>(about 3.43×10<sup>30</sup>)</small>: see <code>rank</code>'
    """
    pieces = escape(text, quote=False).split("`")
    return "".join(
        f"<code>{piece}</code>" if place % 2 else _set_in_html(piece) for place, piece in enumerate(pieces)
    )


def _set_in_html(text: str) -> str:
    """Each line sets one thing: the signs of order, a magnitude, 3e30, a power, and the layer in r0."""
    text = text.replace(" &gt;= ", " ≥ ").replace(" &lt;= ", " ≤ ")
    text = re.sub(r"\(about [^)]*\)", r"<small>\g<0></small>", text)
    text = re.sub(r"(?<=\d)e(?:\+|(-))?0*(\d+)\b", r"×10^\1\2", text)
    text = re.sub(r"(?:\^|\*\*)(?:(-?\d+(?:[,.]\d+)*|\w\b)|\(([^()]*)\))", r"<sup>\1\2</sup>", text)
    return re.sub(r"\br\d+\b", lambda name: name[0].translate(_LOWERED), text)
