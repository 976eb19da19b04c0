"""Partitions: which patches index the rows of a matricization."""

import os
import re
from collections.abc import Sequence, Set
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from expressive.checker.description.description import Description
from expressive.checker.description.trees import new_patch
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.files import NUMPY_FILES, File, has_suffix, read_array, read_data, read_text
from expressive.inputs.masks import marked, marked_in_text
from expressive.inputs.network import Network
from expressive.inputs.values import keyword, listed, refuse_thousands, split_cells, whole, whole_number

IMAGE_ONLY = ("top-bottom", "checkerboard")


def named_partitions(net: Description) -> dict[str, Rows]:
    """The partitions that have a name for this network."""
    index = np.arange(net.size)
    down, across = np.divmod(index, net.shape[-1])
    masks = {"even-odd": index % 2 == 0, "left-right": across < net.shape[-1] // 2}
    if len(net.shape) == 2:
        masks |= {"top-bottom": down < net.shape[0] // 2, "checkerboard": (down + across) % 2 == 0}
    return {name: tuple(index[mask].tolist()) for name, mask in masks.items()}


def partition_name(net: Description, rows: Rows) -> str | None:
    return next((name for name, named in named_partitions(net).items() if named == rows), None)


def typed_indices(net: Network, rows: Rows) -> str:
    """The row patches as text that reads back the same, also where labels are numbers."""
    indices = ",".join(map(str, rows)) or "[]"
    return f"patches:{indices}" if rows and _are_labels(net, rows) else indices


def read_rows(net: Network, value: object) -> Rows:
    """The row patches, in increasing order, from a name, indices, labels, a mask, or a file with a mask."""
    with at("rows"):
        if isinstance(value, os.PathLike):
            return _from_file(net, value)
        if isinstance(value, str):
            return _from_text(net, value)
        entries = list(value) if isinstance(value, Set) else listed(value)
        if entries and all(isinstance(entry, str | tuple) for entry in entries) and _are_labels(net, entries):
            return _from_labels(net, entries)
        if entries and (isinstance(entries[0], bool | np.bool_) or listed(entries[0]) is not None):
            return marked(entries, net.shape)
        return _from_indices_or_labels(net, [value] if entries is None else entries)


def _from_text(net: Network, text: str) -> Rows:
    word, colon, rest = text.partition(":")
    if colon and keyword(word) == "patches":
        return _from_indices(net, _numbers(rest))
    if colon and keyword(word) == "labels":
        return _from_labels(net, _words(rest))
    if re.fullmatch(r"[][\d\s,-]*", text):
        return _from_indices_or_labels(net, _numbers(text))
    if tile := repeated_mask(text):
        return _tiled(net, tile)
    named = named_partitions(net)
    if keyword(text) in named:
        return named[keyword(text)]
    if keyword(text) in IMAGE_ONLY:
        raise ExpressiveError(f"{keyword(text)} needs an image, such as patches 4x4.")
    if _are_labels(net, _words(text)):
        return _from_labels(net, _words(text))
    if os.path.exists(text) or has_suffix(text):
        return _from_file(net, text)
    if net.labels:
        numbers = _numbers_by_label(net)
        stranger = next((word for word in _words(text) if word not in numbers), text)
        raise unknown("partition or vertex", stranger, [*named, *_labels_to_suggest(net.labels, stranger)])
    raise unknown("partition", text, [*named, "indices such as 0,2,5", "repeat:1100", "or a mask file"])


def repeated_mask(text: str) -> list[str] | None:
    """The lines of a periodic mask such as repeat:1100, or repeat:10/01 on an image."""
    word, _, mask = re.sub(r"[\s,]", "", text.lower()).partition(":")
    if word != "repeat":
        return None
    if not re.fullmatch(r"[01]+(/[01]+)*", mask) or len(set(map(len, mask.split("/")))) > 1:
        raise ExpressiveError(
            "write a repeated mask like repeat:1100, or repeat:10/01 with lines of one length."
        )
    return mask.split("/")


def _tiled(net: Network, tile: list[str]) -> Rows:
    if len(tile) > 1 and len(net.shape) == 1:
        raise ExpressiveError("a mask of several lines needs an image, such as patches 4x4.")
    down, across = np.divmod(np.arange(net.size), net.shape[-1])
    mask = np.array([list(line) for line in tile])[down % len(tile), across % len(tile[0])]
    return tuple(np.flatnonzero(mask == "1").tolist())


def _numbers(text: str) -> list[str]:
    refuse_thousands(text)
    return re.findall(r"[^][\s,]+", text)


def _words(text: str) -> list[str]:
    """Labels between commas. One that holds a comma is in double quotes."""
    return [word for line in text.splitlines() for word in split_cells(line, ",")]


def _from_indices(net: Network, entries: Sequence[object]) -> Rows:
    _refuse_mask(net, entries)
    seen: set[int] = set()
    return tuple(sorted(new_patch(whole(entry, -(2**62), 2**62), net.size, seen) for entry in entries))


def _refuse_mask(net: Network, entries: Sequence[object]) -> None:
    """0011 is not how anyone writes patch 11, and 1100 is no patch of a small network."""
    lines = [entry for entry in entries if isinstance(entry, str) and re.fullmatch(r"[01]{2,}", entry)]
    if len(lines) == len(entries) and any(line[0] == "0" or len(line) == net.size for line in lines):
        mask = ("/" if len(net.shape) == 2 else "").join(lines)
        raise ExpressiveError(
            f"{quoted(lines[0])} looks like a mask. Write a mask as repeat:{mask[:60]}, "
            "and patches as numbers without leading zeros, such as 0,2,5."
        )


def _numbers_by_label(net: Network) -> dict[str, int]:
    return {label: number for number, label in enumerate(net.labels)}


def _label(entry: object, numbers: dict[str, int]) -> str:
    """The entry as text. A whole number may be spelt in several ways."""
    number = whole_number(entry)
    return str(entry) if number is None or str(entry) in numbers else str(number)


def _are_labels(net: Network, entries: Sequence[object]) -> bool:
    numbers = _numbers_by_label(net)
    return bool(numbers) and all(_label(entry, numbers) in numbers for entry in entries)


def _from_labels(net: Network, entries: Sequence[object]) -> Rows:
    numbers = _numbers_by_label(net)
    if not numbers:
        return _from_indices(net, entries)  # Each patch is labelled by its number.
    rows: set[int] = set()
    for label in (_label(entry, numbers) for entry in entries):
        if label not in numbers:
            raise unknown("vertex", label, _labels_to_suggest(net.labels, label))
        if numbers[label] in rows:
            raise ExpressiveError(f"the vertex {quoted(label)} is given twice. List each vertex once.")
        rows.add(numbers[label])
    return tuple(sorted(rows))


def _labels_to_suggest(labels: tuple[str, ...], typed: str) -> list[str]:
    """A few labels for a message, with the one that is nearest to what was typed."""
    return list(dict.fromkeys([*get_close_matches(typed[:60], labels, n=1), *labels[:5]]))


def _from_indices_or_labels(net: Network, entries: Sequence[object]) -> Rows:
    """Where labels are numbers too, the entries must have just one meaning."""
    if not _are_labels(net, entries):
        are_words = net.labels and any(whole_number(entry) is None for entry in entries)
        return _from_labels(net, entries) if are_words else _from_indices(net, entries)
    by_label = _from_labels(net, entries)
    try:
        by_index = _from_indices(net, entries)
    except ExpressiveError:
        return by_label
    if by_index != by_label:
        typed = ",".join(map(str, entries[:8])) + (",..." if len(entries) > 8 else "")
        raise ExpressiveError(
            f"{typed} may be the labels of vertices, or patches counted from 0, and those differ. "
            f"Write labels:{typed} or patches:{typed}."
        )
    return by_label


def _from_file(net: Network, path: File) -> Rows:
    with at(path):
        suffix = Path(path).suffix.lower()
        if suffix in NUMPY_FILES:
            return marked(read_array(path), net.shape)
        if suffix == ".json":
            return marked(read_data(path, 4 * 2**20), net.shape)
        return marked_in_text(read_text(path, 2**23), net.shape)
