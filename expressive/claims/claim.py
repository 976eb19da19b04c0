"""A claim: a formula, a quantifier over weights, and a range of networks. Also its files."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from expressive.checker.description.keys import KEYS
from expressive.claims.language import OF_ROWS, OF_WEIGHTS, Formula, Variant, parse
from expressive.claims.open_ranges import OpenCases, is_open, read_open_cases
from expressive.claims.ranges import Cases, read_cases
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.files import File, has_suffix, read_data
from expressive.inputs.network import MAX_FILE_BYTES, Network, overridden
from expressive.inputs.operators import pooling
from expressive.inputs.values import keyword

# From the largest set of weights to the smallest. Reversed, they are one another's negations.
Extent = Literal["all", "almost-all", "positive-measure", "some"]
EXTENTS: tuple[Extent, ...] = get_args(Extent)

PUBLISHED = tuple(Path(__file__).with_name(name) for name in ("paper.toml", "related.toml", "newer.toml"))
MAX_CLAIMS = 1000

_OWN = ("claim", "for", "where", "rows", "rival", "name", "source", "network", "networks")
_SYNONYMS = {"claims": "claim", "statement": "claim", "quantifier": "for"}


@dataclass(frozen=True)
class Question:
    """What is asked of each case. `rival` is a pooling, a network, or None for the same pooling.

    `networks` has the keys of those that the formulas call by name.
    """

    formula: Formula
    quantifier: Extent
    where: Formula | None
    rival: Network | str | None
    networks: Mapping[str, Mapping[str, Any]]

    @property
    def names(self) -> frozenset[str]:
        return self.formula.names | (self.where.names if self.where else frozenset())

    @property
    def enough(self) -> dict[bool, tuple[Extent, ...]]:
        """The sets of weights on which the formula must be true, or false, to settle the claim."""
        level = EXTENTS.index(self.quantifier)
        return {True: EXTENTS[: level + 1], False: EXTENTS[: len(EXTENTS) - level]}

    def variant(self, name: str) -> Variant:
        return {**self.formula.variants, **(self.where.variants if self.where else {})}.get(
            name, Variant(name)
        )


@dataclass(frozen=True)
class Claim:
    question: Question
    cases: Cases | OpenCases
    name: str | None
    source: str | None


def read_claim(table: Mapping[str, Any], folder: Path = Path()) -> Claim:
    """A claim from its keys. Files that it names are looked for in `folder`."""
    own = {key: table.get(key) for key in _OWN}
    with at("claim"):
        formula = parse(own["claim"])
    with at("where"):
        where = None if own["where"] is None else parse(own["where"])
        if where and (moving := where.names & OF_WEIGHTS):
            raise ExpressiveError(
                f"{min(moving)} depends on the weights, so it cannot select cases. "
                "Put it in the claim: not (condition) or (statement)."
            )
    rival, networks = _rival(_beside(own["rival"], folder)), _networks(own["networks"], folder)
    question = Question(formula, _quantifier(own["for"]), where, rival, networks)
    variants = [question.variant(name) for name in sorted(question.names)]
    named = [each.network for each in variants if each.network]
    if missing := [name for name in named if name not in networks]:
        raise ExpressiveError(
            f"claim: no network is called {quoted(missing[0])}. Describe it in a claims file, under "
            "[networks], or change a key, as in best_rank(kernel=3)."
        )
    given = {key: table[key] for key in table if key not in _OWN}
    given |= {"edges": _beside(given["edges"], folder)} if "edges" in given else {}
    keys = overridden(network_keys(_beside(own["network"], folder)), given)
    if named and all(each.network or each.name in ("N", "M", "I", "J") for each in variants):
        keys = overridden(networks[named[0]], keys)
    with_rows = {each.name for each in variants if "rows" not in dict(each.keys)} & OF_ROWS
    sides = 2 if with_rows & {"I", "J"} else int(bool(with_rows))
    layers = max((int(name[1:]) + 1 for name in question.names if re.fullmatch(r"r\d+", name)), default=0)
    cases = (read_open_cases if is_open(keys) else read_cases)(
        keys, _beside(own["rows"], folder), sides, layers
    )
    return Claim(question, cases, _label(own, "name"), _label(own, "source"))


def _quantifier(value: Any) -> Extent:
    word = "almost-all" if value is None else keyword(value).removesuffix("-weights")
    if word not in EXTENTS:
        raise ExpressiveError(f"for: {unknown('quantifier', value, EXTENTS)}")
    return EXTENTS[EXTENTS.index(word)]


def _label(own: Mapping[str, Any], key: str) -> str | None:
    text = own[key] and " ".join(str(own[key]).split())
    if text and not (isinstance(own[key], str) and text.isprintable()):
        raise ExpressiveError(f"{key}: expected printable text, found {quoted(own[key])}.")
    return text or None


def _beside(value: Any, folder: Path) -> Any:
    is_file = isinstance(value, str) and has_suffix(value)
    return str(folder / value) if is_file else value


def _rival(value: Any) -> Network | str | None:
    with at("rival"):
        if isinstance(value, str) and not (value.lstrip().startswith("{") or has_suffix(value)):
            return pooling(value).name
        return None if value is None else Network(**network_keys(value))


def _networks(tables: Any, folder: Path) -> dict[str, Mapping[str, Any]]:
    with at("networks"):
        if isinstance(tables, str) and tables.lstrip().startswith("{"):
            tables = _json(tables)
        if not isinstance(tables, Mapping | None):
            raise ExpressiveError("expected a table or a file for each name, such as [networks.deep].")
        return {
            str(name).lower(): network_keys(_beside(each, folder)) for name, each in (tables or {}).items()
        }


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as fault:
        raise ExpressiveError(f"not valid JSON: {fault}.") from None


def network_keys(source: Any) -> Mapping[str, Any]:
    """The keys of a table, of a file, or of a JSON object given as text."""
    if isinstance(source, str) and source.lstrip().startswith("{"):
        with at("network"):
            source = _json(source)
    with at(source if isinstance(source, str | os.PathLike) else "network"):
        keys = _read(source) if isinstance(source, str | os.PathLike) else {} if source is None else source
        if not isinstance(keys, Mapping):
            raise ExpressiveError("expected a table of keys, such as patches = 8.")
        return overridden(keys, {})


def _read(path: File) -> Any:
    try:
        return read_data(path, MAX_FILE_BYTES)
    except ExpressiveError as fault:
        hint = ' A formula, a word or a range goes in quotes: patches = "4..8".' * (
            "valid TOML" in str(fault)
        )
        raise ExpressiveError(f"{fault}{hint}") from None


def load_claims(path: File, overrides: Mapping[str, Any]) -> list[Claim]:
    """The claims of a TOML or JSON file. Keys given here win over the file's."""
    with at(path):
        data = _read(path)
        tables = _tables({"claim": data} if isinstance(data, list) else data)
        if not 0 < len(tables) <= MAX_CLAIMS:
            raise ExpressiveError(
                f'expected from 1 to {MAX_CLAIMS:,} [[claim]] tables, each with a line claim = "...".'
            )
        claims = []
        for number, table in enumerate(tables, 1):
            with at(f"claim {number}" + (f" ({quoted(table['name'])})" if "name" in table else "")):
                claims.append(read_claim(_merged(table, overrides), Path(path).parent))
        return claims


def _tables(data: Any) -> list[dict[str, Any]]:
    """Each claim's keys: from [[claim]], [claim.name] or [name] tables, or from the top level alone."""
    if not isinstance(data, dict):
        raise ExpressiveError(f"expected a table of keys, found {quoted(data)}.")
    named = {key: value for key, value in data.items() if isinstance(value, dict) and _word(key) not in _OWN}
    common = _spelled({key: value for key, value in data.items() if key not in named})
    inner = common.pop("claim", [])
    if isinstance(inner, dict) and all(isinstance(value, dict) for value in inner.values()):
        named, inner = inner | named, []
    entries = inner if isinstance(inner, list) else [inner]
    entries = [entry if isinstance(entry, dict) else {"claim": entry} for entry in entries]
    tables = [*map(_spelled, entries), *({"name": name} | _spelled(table) for name, table in named.items())]
    return [_merged(common, table) for table in tables]


def _word(key: str) -> str:
    word = keyword(key).replace("-", "_")
    return _SYNONYMS.get(word, word)


def _spelled(table: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if _word(key) not in (*_OWN, *KEYS):
            raise unknown("key", key, dict.fromkeys([*_OWN, *KEYS]))
        if _word(key) in plain:
            raise ExpressiveError(f"the key {_word(key)!r} is given twice. Keep one.")
        plain[_word(key)] = value
    if isinstance(plain.get("network"), dict):
        return _merged(_spelled(overridden(plain.pop("network"), {}) | {"name": None}), plain)
    return plain


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    own = {
        key: value
        for table in (old, new)
        for key, value in table.items()
        if key in _OWN and value is not None
    }
    return own | overridden(*({key: table[key] for key in table if key not in _OWN} for table in (old, new)))
