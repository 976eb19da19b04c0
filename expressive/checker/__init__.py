"""The trusted core: what a description means, its graph, the rules, and the statements that they prove.

It needs only NumPy and python-flint, and runs when this folder is copied away. Start reading at `proof.py`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["VERSION", "Verdict", "check", "load"]

if TYPE_CHECKING:
    from .certificate import VERSION, Verdict, check, load
else:
    # `python -m checker` runs this file first. A failure to load here could not get its own exit status.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".certificate", __name__), name)
