"""A claim about whole families, put into the terms of the checker's rules for all sizes, and proved.

Those rules read resolved keys, and know nothing of defaults. So each network is first made from the keys
that were given, and only then described to them.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from expressive.checker.description.description import Description
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.graph.partition import Rows
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.claim import FamilyClaim
from expressive.checker.sizes.family import CHANGEABLE, LayeredFamily, SizeRange, TreeFamily
from expressive.checker.sizes.terms import SIZE_KEYS, Term, name_with
from expressive.claims.cases.architectures import Case, Needs
from expressive.claims.cases.families import OpenFamily
from expressive.claims.cases.variants import changed_network
from expressive.claims.language import Question, Variant
from expressive.inputs.network import Network
from expressive.inputs.partition import IMAGE_ONLY, read_rows, repeated_mask
from expressive.inputs.values import keyword
from expressive.search.sizes.all_sizes import FamilyProof, prove_family

_OF_ALL_SCORES = ("parameters", "dimension", "universal")


class NoProof(NamedTuple):
    reason: str


def prove(question: Question, families: Iterable[OpenFamily]) -> list[FamilyProof] | NoProof:
    """A proof for each family. The checker has not yet replayed them."""
    proofs = []
    for family in families:
        if cause := family.why_no_smallest():
            cause = cause.removesuffix(".")
            return NoProof(
                f"some keys make no network at the smallest sizes, but might at larger ones ({cause})"
            )
        found = _prove_one(question, family)
        if isinstance(found, NoProof):
            return found
        proofs.append(found)
    return proofs


def prove_case(question: Question, case: Case) -> FamilyProof | NoProof:
    """One case, as a family of one. The theorems compare two networks even if the bracket of each is open."""
    net = case.network
    family = OpenFamily(
        keys={key: value for key, value in net.said.items() if key not in ("templates", "channels")},
        templates=SizeRange(net.templates, net.templates),
        channels=tuple(SizeRange(width, width) for width in net.channels),
        rows=None,
        needs=Needs(partition=False),
    )
    return _prove_one(replace(question, where=None), family, case.rows)


def _prove_one(question: Question, family: OpenFamily, rows: Rows | None = None) -> FamilyProof | NoProof:
    """`rows` are row patches that have already been read. They take the place of the family's."""
    try:
        with metered(Meter()):
            counts_scores = any(question.variant(name).name in _OF_ALL_SCORES for name in question.names)
            members = checkers_family(family, all_scores=counts_scores)
            claim = checkers_claim(question, family.smallest())
            found = prove_family(claim, members if rows is None else replace(members, rows=tuple(rows)))
    except (Rejected, TooLarge) as fault:
        return NoProof(str(fault))
    if isinstance(found, str):
        return NoProof(f"the claim does not follow from the closed forms and theorems where {found}")
    return found


def checkers_family(
    family: OpenFamily, one_width: bool = False, all_scores: bool = False
) -> TreeFamily | LayeredFamily:
    """Raises Rejected if the checker has no rule for this family. With `one_width`, all layers are alike."""
    net = family.smallest() if all_scores else family.smallest().one_score()
    grows, first, open_keys = family.grows, family.first, list(family.other_open_keys)
    layers = None
    is_dense = net.get("kernel") == "full" and (grows == "patches" or "patches" in family.keys)
    if net.kind != "conv" or is_dense:
        layers = SizeRange(len(net.layers), len(net.layers))
        if "layers" in (grows, *open_keys):
            layers = SizeRange(len(net.layers), None)
            grows = None if grows == "layers" else grows
            open_keys = [key for key in open_keys if key != "layers"]
    elif grows and family.keys.keys() & {"patches", "layers"}:
        raise Rejected("of patches and layers, one must follow from the other")
    if open_keys:
        raise Rejected(f"{open_keys[0]} has no rule for an open range")
    if grows == "layers" and net.tree:
        # The recurrent geometry has one patch more than it has layers.
        grows, first = "patches", first + 1
    keys = net.describe()
    if "patches" not in family.keys and (side := _side_of_square_windows(net)):
        keys["window"] = side
    rows = _checkers_rows(net, family.rows) if family.needs.partition else None
    one_width = len(family.channels) == 1 and (one_width or _must_have_one_width(net, family.channels[0]))
    fields = Description(**keys), grows, first, family.templates, family.channels, one_width, rows
    return LayeredFamily(*fields, layers) if layers else TreeFamily(*fields)


def _side_of_square_windows(net: Network) -> int | None:
    """On an image, a window such as 2x2 in every layer is the same as the window 2."""
    windows = net.get("window")
    if len(net.shape) == 1 or not isinstance(windows, list) or any(each != windows[0] for each in windows):
        return None
    sides = {slide.size for slide in net.layers[0].window}
    return sides.pop() if len(sides) == 1 else None


def _must_have_one_width(net: Network, channels: SizeRange) -> bool:
    is_one_cell = net.kind == "conv" and net.shared and net.geometry == "recurrent"
    return is_one_cell or channels.least == channels.most


def _checkers_rows(net: Network, rows: object) -> str | Rows:
    """A name, a mask that repeats, or else the row patches. The default is every partition."""
    if rows is None:
        return "all"
    if keyword(rows) in ("all", "even-odd", "left-right", *IMAGE_ONLY):
        return keyword(rows)
    mask = repeated_mask(rows) if isinstance(rows, str) else None
    return f"repeat:{'/'.join(mask)}" if mask else tuple(read_rows(net, rows))


def checkers_claim(question: Question, net: Network) -> FamilyClaim:
    names = {name: _checkers_name(question.variant(name), question, net) for name in sorted(question.names)}
    where = question.where.term.substitute(names) if question.where else None
    return FamilyClaim(question.formula.term.substitute(names), question.quantifier, where)


def _checkers_name(variant: Variant, question: Question, net: Network) -> Term:
    """The name with each key that differs from the family's, among them a default that follows a change."""
    changes = dict(variant.changes)
    has_default_rival = question.rival is None or (question.rival == net.get("pooling") and not changes)
    if variant.name in ("efficiency", "shallow_channels") and not has_default_rival:
        raise Rejected("the rules for all sizes know only the default rival")
    if variant.network or not changes.keys() <= {*CHANGEABLE, *SIZE_KEYS, "rows"}:
        raise Rejected(
            f"for all sizes, a name can change only {', '.join(['rows', *SIZE_KEYS, *CHANGEABLE])}"
        )
    written: dict[str, object] = {key: _size(changes.pop(key)) for key in SIZE_KEYS if key in changes}
    if any(isinstance(value, Term) for value in changes.values()):
        raise Rejected(f"for all sizes, only {', '.join(SIZE_KEYS)} can depend on the sizes")
    if "rows" in changes:
        rows = _checkers_rows(net, changes.pop("rows"))
        written["rows"] = rows if isinstance(rows, str) else list(rows)
    # Any one width stands in for the changed one, which may be a formula.
    typed = changes | ({"channels": net.channels[0]} if "channels" in written else {})
    other = changed_network(net, typed) if typed else net
    if len(other.layers) != len(net.layers) and "layers" not in written and "window" not in changes:
        raise Rejected(f"{variant} also differs in its number of layers")
    # The checker knows what becomes of the channels when the window leaves one layer.
    differing = {key for key in {*net, *other} if net.get(key) != other.get(key)} - {"channels"}
    if unknown := differing - CHANGEABLE.keys():
        raise Rejected(f"{variant} also differs in {min(unknown)}, which has no rule for all sizes")
    for key, default in CHANGEABLE.items():
        if key in changes or key in differing:
            written[key] = other.get(key, default)
    return name_with(Term(variant.name), **written)


def _size(value: str | Term) -> Term:
    if isinstance(value, Term):
        return value
    if not value.isdecimal():
        raise Rejected("for all sizes, a changed size is one number or one formula")
    return Term(int(value))
