from typing import Any

from ...errors import TooLarge as TooLarge
from ...meter import foresee as foresee, spend as spend


def borrow(purpose: str) -> Any:
    from importlib import import_module

    return getattr(import_module("expressive.analysis.fast_vectors"), purpose)()
