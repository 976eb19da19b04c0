"""Reading files, with each number exactly as it is written."""

import json
import re
import tomllib
from collections import Counter
from decimal import Decimal, InvalidOperation
from functools import partial
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.errors import ExpressiveError, quoted
from expressive.inputs.outputs import File as File, error_for, protect_input

MAX_BYTES = 64 * 2**20
MAX_ARRAY_BYTES = 2**30
NUMPY_FILES = (".npy", ".npz")

_DATA_FILES = ("", ".json", ".toml", ".txt")
_START_OF_JSON = re.compile(r'\s*(\{|\[\s*[-\[\d"])')
_DEEP_TREE = re.compile(r"""(?<![\w\\])("?tree"?\s*[:=]\s*)(\[[][\d,\s]*\])""")


def has_suffix(text: str) -> bool:
    """Whether text that may also be a name or a formula ends as a file's name does."""
    return re.search(r"\.[a-zA-Z]+$", text) is not None


def read_bytes(path: File, limit: int = MAX_BYTES) -> bytes:
    protect_input(path)
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as fault:
        raise error_for(fault)(f"cannot read the file: {getattr(fault, 'strerror', fault)}.") from None
    if len(data) > limit:
        raise ExpressiveError(f"the file is larger than the limit of {limit // 2**20} MiB.")
    return data


def read_text(path: File, limit: int = MAX_BYTES) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        if Path(path).suffix.lower() not in (*_DATA_FILES, ".csv", ".tsv"):
            raise _WrongKind(f"a {Path(path).suffix} file cannot be read here. Save it as text.") from None
        raise _WrongKind("the file is not UTF-8 text. Save it as UTF-8.") from None


def read_data(path: File, limit: int = MAX_BYTES, forms: str = "TOML or JSON") -> object:
    """The contents of a TOML or JSON file, with each decimal exactly as written.

    `forms` is what to ask for when the file is of another kind altogether.
    """
    suffix = Path(path).suffix.lower()
    try:
        return _parsed(read_text(path, limit), suffix)
    except _WrongKind as fault:
        if suffix in _DATA_FILES:
            raise
        raise ExpressiveError(f"a {suffix} file cannot be read here. Give {forms}.") from fault


class _WrongKind(ExpressiveError):
    """The file was read, but does not hold the text that was expected."""


def _parsed(text: str, suffix: str) -> object:
    is_json = suffix == ".json" or (suffix != ".toml" and _START_OF_JSON.match(text))
    loads = partial(json.loads, object_pairs_hook=_table) if is_json else tomllib.loads
    parse = partial(loads, parse_float=Decimal)
    try:
        try:
            return parse(text)
        except RecursionError:
            # Both parsers recurse, and a chain-shaped tree is deep by nature. As text it is read in a loop.
            return parse(_DEEP_TREE.sub(lambda found: f'{found[1]}"{" ".join(found[2].split())}"', text))
    except RecursionError:
        raise ExpressiveError("the file is nested too deeply.") from None
    except ExpressiveError:
        raise
    except json.JSONDecodeError as fault:
        near = fault.doc[max(fault.pos - 15, 0) : fault.pos + 15]
        place = f"line {fault.lineno}, column {fault.colno}, near {quoted(near)}" if near else "it is empty"
        raise _WrongKind(f"not valid JSON: {place}. {fault.msg}.") from None
    except tomllib.TOMLDecodeError as fault:
        raise _WrongKind(f"not valid TOML: {fault}.") from None
    except (ValueError, InvalidOperation):
        raise ExpressiveError("a number has too many digits. Put a long integer in quotes.") from None


def _table(pairs: list[tuple[str, object]]) -> dict[str, object]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ExpressiveError(f"the key {quoted(key)} is given twice. Keep one.")
    return table


def read_arrays(path: File) -> dict[str, Array]:
    """The arrays of an `.npz` file by name, or the one array of an `.npy` file under the name ""."""
    protect_input(path)
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        is_npy = isinstance(loaded, np.ndarray)
        size = loaded.nbytes if is_npy else sum(member.file_size for member in loaded.zip.infolist())
        if size <= MAX_ARRAY_BYTES:
            return {"": np.array(loaded)} if is_npy else {name: np.asarray(loaded[name]) for name in loaded}
    except OSError as fault:
        raise error_for(fault)(f"cannot read the file: {fault.strerror or fault}.") from None
    except MemoryError:
        raise
    except Exception:
        # Damage comes up as a fault of zipfile, of a decompressor, or of the parser of an array's header.
        raise ExpressiveError(
            "it is damaged, or not a NumPy file of numbers. Write it with numpy.save or numpy.savez."
        ) from None
    raise ExpressiveError(f"the arrays are larger than the limit of {MAX_ARRAY_BYTES // 2**20} MiB.")


def read_array(path: File) -> Array:
    """The one array of an `.npy` or `.npz` file."""
    arrays = read_arrays(path)
    if len(arrays) != 1:
        raise ExpressiveError(
            f"it holds the arrays {quoted(list(arrays))}, but one is needed. Save that one alone."
        )
    return next(iter(arrays.values()))
