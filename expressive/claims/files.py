"""Files of claims and of networks, as tables of keys. The values may be ranges, and are read later."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from expressive.checker.description.keys import KEYS
from expressive.claims.language import GivenKeys
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.files import File, has_suffix, read_data
from expressive.inputs.network import MAX_FILE_BYTES, is_output, overridden
from expressive.inputs.values import keyword

MAX_CLAIMS = 1000

T = TypeVar("T")

# The keys of a claim itself. All others in its table are those of a network.
OWN_KEYS = ("claim", "for", "where", "rows", "rival", "name", "source", "network", "networks")
_SYNONYMS = {"claims": "claim", "statement": "claim", "quantifier": "for"}


def claim_tables(path: File, overrides: GivenKeys) -> Iterator[tuple[str, GivenKeys]]:
    """Each claim of a file: how an error names it, and its keys under the `overrides`."""
    data = _read(path)
    tables = _tables({"claim": data} if isinstance(data, list) else data)
    if not 0 < len(tables) <= MAX_CLAIMS:
        raise ExpressiveError(
            f'expected from 1 to {MAX_CLAIMS:,} [[claim]] tables, each with a line claim = "...".'
        )
    for number, table in enumerate(tables, 1):
        place = f"claim {number} ({quoted(table['name'])})" if "name" in table else f"claim {number}"
        with at(place):
            keys = _merged(table, overrides)
        yield place, keys


def network_keys(source: object, folder: Path = Path()) -> GivenKeys:
    """The keys of a `Network`, a table, a JSON object given as text, or a file in `folder`. None has none."""
    place: object = "network"
    if isinstance(source, str) and is_json(source):
        with at(place):
            source = read_json(source)
    elif isinstance(source, str | os.PathLike):
        path = Path(beside(source, folder))
        place, folder = path, path.parent
        with at(place):
            source = _read(path)
        if isinstance(source, dict) and is_output(source):
            source = source["network"]
    with at(place):
        if not isinstance(source, Mapping | None):
            raise ExpressiveError("expected a table of keys, such as patches = 8.")
        keys = overridden(source or {}, {})
    if "edges" in keys:
        keys["edges"] = beside(keys["edges"], folder)
    return keys


def beside(value: T, folder: Path) -> T | str:
    """The value, or its path from `folder` if it is the name of a file."""
    return str(folder / value) if isinstance(value, str) and has_suffix(value) else value


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def read_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as fault:
        raise ExpressiveError(f"not valid JSON: {fault}.") from None


def _read(path: File) -> object:
    try:
        return read_data(path, MAX_FILE_BYTES)
    except ExpressiveError as fault:
        if "valid TOML" not in str(fault):
            raise
        raise ExpressiveError(
            f'{fault} A formula, a word or a range goes in quotes: patches = "4..8".'
        ) from None


def _tables(data: object) -> list[GivenKeys]:
    """Each claim's keys, over those at the top of the file.

    A claim is a [[claim]] table, a [claim.NAME] or [NAME] table, or just its formula under the key `claim`.
    """
    if not isinstance(data, dict):
        raise ExpressiveError(f"expected a table of keys, found {quoted(data)}.")
    named = {
        key: value
        for key, value in data.items()
        if isinstance(value, dict) and _spelling(key) not in OWN_KEYS
    }
    top = _normalized({key: value for key, value in data.items() if key not in named})
    entries = top.pop("claim", [])
    if isinstance(entries, dict) and all(isinstance(value, dict) for value in entries.values()):
        named, entries = entries | named, []
    tables = [
        _normalized(entry if isinstance(entry, dict) else {"claim": entry})
        for entry in (entries if isinstance(entries, list) else [entries])
    ]
    tables += [{"name": name} | _normalized(table) for name, table in named.items()]
    return [_merged(top, table) for table in tables]


def _spelling(key: str) -> str:
    word = keyword(key).replace("-", "_")
    return _SYNONYMS.get(word, word)


def _normalized(table: GivenKeys) -> dict[str, object]:
    """The table with each key in its one spelling, and with the keys of a [network] table among its own."""
    known = dict.fromkeys([*OWN_KEYS, *KEYS])
    plain: dict[str, object] = {}
    for key, value in table.items():
        word = _spelling(key)
        if word not in known:
            raise unknown("key", key, known)
        if word in plain:
            raise ExpressiveError(f"the key {word!r} is given twice. Keep one.")
        plain[word] = value
    network = plain.get("network")
    if not isinstance(network, dict):
        return plain
    del plain["network"]
    # The network's name is not the claim's.
    return _merged(overridden(network, {}) | {"name": None}, plain)


def _merged(old: GivenKeys, new: GivenKeys) -> dict[str, object]:
    """The keys of both tables, where the new ones win."""

    def own(table: GivenKeys) -> dict[str, object]:
        return {key: value for key, value in table.items() if key in OWN_KEYS and value is not None}

    def of_network(table: GivenKeys) -> GivenKeys:
        return {key: value for key, value in table.items() if key not in OWN_KEYS}

    return own(old) | own(new) | overridden(of_network(old), of_network(new))
