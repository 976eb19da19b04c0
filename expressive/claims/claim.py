"""A claim, from its keys: the question that it asks, and the cases that it is about."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from expressive.claims.cases.architectures import Needs
from expressive.claims.cases.families import OpenCases, has_open_range, read_open_cases
from expressive.claims.cases.listed import ListedCases, read_listed_cases
from expressive.claims.files import OWN_KEYS, beside, claim_tables, is_json, network_keys, read_json
from expressive.claims.language import (
    EXTENTS,
    OF_ROWS,
    OF_WEIGHTS,
    Assertion,
    Extent,
    GivenKeys,
    Question,
    layer_of,
)
from expressive.claims.parser import parse
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.files import File, has_suffix
from expressive.inputs.keys import normalize_keys
from expressive.inputs.network import Network, overridden
from expressive.inputs.operators import pooling
from expressive.inputs.values import keyword

PUBLISHED = tuple(Path(__file__).with_name(name) for name in ("paper.toml", "related.toml", "newer.toml"))


@dataclass(frozen=True)
class Claim:
    question: Question
    cases: ListedCases | OpenCases
    name: str | None
    source: str | None


def load_claims(path: File, overrides: GivenKeys) -> list[Claim]:
    """The claims of a TOML or JSON file. The `overrides` win over the file's keys."""
    claims = []
    with at(path):
        for place, table in claim_tables(path, overrides):
            with at(place):
                claims.append(read_claim(table, Path(path).parent))
    return claims


def read_claim(table: GivenKeys, folder: Path = Path()) -> Claim:
    """A claim from its keys. Files that it names are looked for in `folder`."""
    question = _question(table, folder)
    keys = _keys_of_the_cases(table, question, folder)
    if normalize_keys(keys).get("weight_bits") is not None:
        with at("for"):
            question = replace(question, quantifier=_quantifier_of_short_weights(table.get("for")))
    rows = beside(table.get("rows"), folder)
    read_cases = read_open_cases if has_open_range(keys) else read_listed_cases
    cases = read_cases(keys, rows, _needs(question))
    return Claim(question, cases, _label(table, "name"), _label(table, "source"))


def _question(table: GivenKeys, folder: Path) -> Question:
    with at("claim"):
        formula = parse(table.get("claim"))
    with at("where"):
        where = _where(table.get("where"))
    with at("rival"):
        rival = _rival(beside(table.get("rival"), folder))
    with at("networks"):
        networks = _networks(table.get("networks"), folder)
    with at("for"):
        quantifier = _quantifier(table.get("for"))
    question = Question(formula, quantifier, where, rival, networks)
    for name in _called_networks(question):
        if name not in networks:
            raise ExpressiveError(
                f"claim: no network is called {quoted(name)}. Describe it in a claims file, under "
                "[networks], or change a key, as in best_rank(kernel=3)."
            )
    return question


def _where(text: object) -> Assertion | None:
    if text is None:
        return None
    where = parse(text)
    if names := where.names & OF_WEIGHTS:
        raise ExpressiveError(
            f"{min(names)} depends on the weights, so it cannot select cases. "
            "Put it in the claim: not (condition) or (statement)."
        )
    return where


def _rival(value: object) -> Network | str | None:
    if value is None:
        return None
    if isinstance(value, str) and not (is_json(value) or has_suffix(value)):
        return pooling(value).name
    return Network(**network_keys(value))


def _networks(tables: object, folder: Path) -> dict[str, GivenKeys]:
    if isinstance(tables, str) and is_json(tables):
        tables = read_json(tables)
    if tables is None:
        return {}
    if not isinstance(tables, Mapping):
        raise ExpressiveError("expected a table or a file for each name, such as [networks.deep].")
    return {str(name).lower(): network_keys(source, folder) for name, source in tables.items()}


def _quantifier(value: object) -> Extent:
    word = "almost-all" if value is None else keyword(value).removesuffix("-weights")
    for extent in EXTENTS:
        if extent == word:
            return extent
    raise unknown("quantifier", value, EXTENTS)


def _quantifier_of_short_weights(value: object) -> Extent:
    quantifier = "all" if value is None else _quantifier(value)
    if quantifier not in ("all", "some"):
        raise ExpressiveError(
            f"{quantifier} is about real weights, but under weight_bits a hidden matrix has only finitely "
            "many values. Give all or some, or leave out weight_bits."
        )
    return quantifier


def _called_networks(question: Question) -> list[str]:
    variants = map(question.variant, sorted(question.names))
    return [variant.network for variant in variants if variant.network]


def _keys_of_the_cases(table: GivenKeys, question: Question, folder: Path) -> GivenKeys:
    """The keys of `network`, under those of the claim's own table."""
    given = network_keys({key: value for key, value in table.items() if key not in OWN_KEYS}, folder)
    keys = overridden(network_keys(table.get("network"), folder), given)
    called = _called_networks(question)
    variants = map(question.variant, question.names)
    if called and all(variant.network or variant.name in ("N", "M", "I", "J") for variant in variants):
        # The case only hands its sizes to the named networks, so the first of them supplies its other keys.
        # Its channels may be meant for another network, so it is no fault if this one has no use for them.
        channels = {"channels": keys.pop("channels")} if "channels" in keys else {}
        return overridden(question.networks[called[0]], keys) | channels
    return keys


def _needs(question: Question) -> Needs:
    variants = map(question.variant, question.names)
    of_the_cases_rows = {
        variant.name for variant in variants if "rows" not in dict(variant.changes)
    } & OF_ROWS
    layers = [layer + 1 for layer in map(layer_of, question.names) if layer is not None]
    return Needs(
        partition=bool(of_the_cases_rows),
        tells_sides_apart=bool(of_the_cases_rows & {"I", "J"}),
        layers=max(layers, default=0),
    )


def _label(table: GivenKeys, key: str) -> str | None:
    """A claim's name or source, on one line."""
    value = table.get(key)
    if not value:
        return None
    text = " ".join(str(value).split())
    if not (isinstance(value, str) and text.isprintable()):
        raise ExpressiveError(f"{key}: expected printable text, found {quoted(value)}.")
    return text or None
