"""The independent checker. It uses only the standard library, and runs when this folder is copied away.

`core` rebuilds a network and runs it. Each module of `rules` turns one item of evidence into facts, and each
module of `statements` compares one kind of statement with the facts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["VERSION", "Verdict", "check", "load"]

if TYPE_CHECKING:
    from .legacy.verdict import VERSION, Verdict, check, load
else:
    # `python -m checker` runs this file first. A failure to load here could not get its own exit status.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".legacy.verdict", __name__), name)
