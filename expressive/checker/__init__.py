"""The trusted core: what a description means, its graph, the rules, and the statements that they prove.

It needs only NumPy and python-flint, and runs when this folder is copied away. Start reading at `proof.py`.

    description/ ──▶ graph/ ──▶ rules/ ──▶ facts.py ──▶ statements/

wiring/, operators/       what a graph is made of
arithmetic/, counts.py    what rules compute with, under the limit on work of meter.py
sizes/                    the same for all sizes at once
certificate.py            proofs as JSON, which reader.py reads. See also exact.py
words.py, errors.py       what a user is told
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
