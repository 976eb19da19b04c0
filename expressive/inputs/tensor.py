"""Grid tensors that users bring."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.weights import read_numbers
from expressive.errors import ExpressiveError, at
from expressive.inputs.files import NUMPY_FILES, read_array, read_data
from expressive.inputs.functions import built_in, is_name, tabulate
from expressive.inputs.values import exact

MAX_ENTRIES = 2**24
MAX_MODES = 32


def check_buildable(patches: int, templates: int) -> None:
    """Refuse a grid tensor that would not fit in memory."""
    if patches > MAX_MODES or templates**patches > MAX_ENTRIES:
        raise ExpressiveError(
            f"the tensor is too large to build: it has {templates}^{patches} entries, and the limit is "
            f"{MAX_ENTRIES:,} entries and {MAX_MODES} patches. A network's ranks do not need its tensor."
        )


def read_tensor(source: Any, patches: int | None = None, templates: int | None = None) -> NDArray[Any]:
    """An exact tensor with an axis for each patch: from lists, an array, a file, a function or its name."""
    is_file = isinstance(source, str | os.PathLike)
    if callable(source) or (isinstance(source, str) and is_name(source) and not os.path.isfile(source)):
        with at("tensor"):
            function = source if callable(source) else built_in(source)
            if patches is None or templates is None:
                raise ExpressiveError("a function has no size of its own. Give patches and templates.")
            check_buildable(patches, templates)
            return read_numbers(
                tabulate(function, patches, templates), "the value at ", exact, (templates,) * patches
            )
    with at(source if is_file else "tensor"):
        if is_file:
            is_array = Path(source).suffix.lower() in NUMPY_FILES
            source = read_array(source) if is_array else read_data(source, forms="nested JSON lists, or .npy")
        try:
            array = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
        except ValueError:
            raise ExpressiveError("its lists have different lengths.") from None
        if not array.ndim or not array.size:
            raise ExpressiveError("expected nested lists of numbers, one level for each patch.")
        if array.dtype == object and any(
            isinstance(entry, list | tuple | np.ndarray) for entry in array.flat
        ):
            raise ExpressiveError("its lists have different lengths.")
        patches, templates = patches or array.ndim, templates or len(array)
        check_buildable(patches, templates)
        if array.shape != (templates,) * patches:
            raise ExpressiveError(
                f"its shape is {array.shape}, but {patches} patches and {templates} templates need "
                f"{patches} axes of length {templates}."
            )
        return read_numbers(array, "entry", exact)
