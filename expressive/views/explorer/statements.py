"""The tabs that go beyond one size: the verdict on a claim, and the formula for all sizes."""

from collections.abc import Iterator
from contextlib import suppress
from html import escape

from expressive.checker.description.keys import EACH_LAYER, KEYS
from expressive.claims import search
from expressive.claims.claim import read_claim
from expressive.claims.formula import RankFormula, as_equation, rank_formula
from expressive.claims.verification import Verification
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions
from expressive.inputs.values import listed
from expressive.running.executor import Workers
from expressive.views.explorer.messages import Reply, Request, Settings, sentence, table
from expressive.views.explorer.settings import network_settings, preset_of, read_pairs
from expressive.views.subject import Subject
from expressive.views.summary import Summary, summarize
from expressive.views.typeset import plain_formula

_FEW_PATCHES = 64  # A larger network takes seconds for each case, so no list of cases is suggested.
_RANGED_KEYS = (*(key for key in KEYS if key != "edges"), "rows")
_WIRINGS = ("layer", "tree", "trees")
_NO_PART_OF_A_FORMULA = ("name", "templates", "channels", "outputs")


def claim(subject: Subject, request: Request, reply: Reply) -> None:
    if "claim" not in request["settings"]:
        suggested = _suggestions(subject.network)
        actions = [{"label": f"Try: {changes['claim']}", "changes": changes} for changes in suggested]
        return reply.part(panel="cards", actions=actions)
    return reply.part(panel="cards", text=_html(summarize(verdict(subject, request["settings"])), "Details"))


def _suggestions(net: Network) -> Iterator[Settings]:
    """Claims to try, over ranges of those keys that this network leaves free."""
    some_sizes = "templates=2..3 channels=1..4" if "channels" in net.said else "templates=2..3"
    if net.size > _FEW_PATCHES:
        some_sizes = ""
    is_written_out = any(key in net for key in _WIRINGS)
    all_sizes = some_sizes if is_written_out else "layers=2.. templates=1.. channels=1.."
    yield {"claim": "rank == min(r0, M)**(N/2)", "ranges": all_sizes, "for": ""}
    yield {"claim": "rank >= rlast", "ranges": some_sizes, "for": "some"}
    with suppress(ExpressiveError):  # A tree cannot be shared, and a list's tables may settle it.
        for shared in (True, False):
            net.replace(shared=shared)
        yield {"claim": "best_rank(shared=true) <= best_rank(shared=false)", "ranges": "", "for": ""}


def verdict(subject: Subject, settings: Settings) -> Verification:
    net = subject.network
    with at("ranges"):
        ranges = _read_ranges(settings.get("ranges", ""))
        known = ["all", *named_partitions(net)]
        if ranges.get("rows", "all") not in known:
            raise unknown("partition", ranges["rows"], known)
    keys = _resizable(net)
    if "layers" in ranges and _grows_by_layers(net):
        keys = _without_patches(net, keys)
    own = {"claim": settings.get("claim"), "for": settings.get("for")}
    rows = preset_of(subject, settings) or list(subject.rows)
    stated = read_claim({"network": keys, "rows": rows, **ranges, **own})
    return search.verify([stated], subject.effort, Workers(1), subject.progress)[0]


def _read_ranges(text: str) -> dict[str, str]:
    """Where a key has one value for the whole network, `templates=2,3` can only mean either of them."""
    ranges = read_pairs(text, _RANGED_KEYS)
    for key in ranges.keys() - {*EACH_LAYER, *_WIRINGS, "name"}:
        if not ranges[key].startswith("[") and (values := listed(ranges[key])):
            ranges[key] = "|".join(map(str, values))
    return ranges


def formula(subject: Subject, request: Request, reply: Reply) -> None:
    found = closed_form(subject, request["settings"])
    reply.part(panel="cards", text=_coverage(found, subject.network) + _html(summarize(found), "The proof"))


def closed_form(subject: Subject, settings: Settings) -> RankFormula:
    preset = preset_of(subject, settings)
    if preset is None:
        raise ExpressiveError("A painting has one size only. Press a named partition, such as even-odd.")
    net = subject.network
    if any(key in net for key in _WIRINGS):
        raise ExpressiveError("This wiring is written out for one size, so it has no formula for all sizes.")
    keys = {key: value for key, value in _resizable(net).items() if key not in _NO_PART_OF_A_FORMULA}
    return rank_formula(_without_patches(net, keys) if _takes_any_size(net) else keys, preset)


def _coverage(found: RankFormula, net: Network) -> str:
    """Whether the network on the screen is one of those that the formula is about, as HTML."""
    sizes = {"N": net.size, "L": len(net.layers), "M": net.templates, "r": net.channels[0]}
    if len(set(net.channels)) > 1:
        cause = "Its layers differ in their channels, but the formula has one number r for all."
    elif failed := [condition for condition in found.conditions if not condition.subs(sizes)]:
        named = {str(symbol) for condition in failed for symbol in condition.free_symbols}
        has = " and ".join(f"{name} = {size:,}" for name, size in sizes.items() if name in named)
        needs = " and ".join(plain_formula(as_equation(each)) for each in failed)
        cause = f"It has {has}, but the formula needs {needs}."
    else:
        return '<p class="ex-note">The network on the screen meets the conditions of this formula.</p>'
    caution = f"This formula does not cover the network on the screen. {sentence(cause)}"
    return f'<p class="ex-caution">{caution}</p>'


def _resizable(net: Network) -> dict[str, str]:
    """The same network, in keys that say each size once, so that a range can take the place of any."""
    keys = network_settings(net) | {"patches": "x".join(map(str, net.shape))}
    if any(key in net for key in _WIRINGS):
        return keys
    if len(set(net.channels)) == 1:
        keys["channels"] = str(net.channels[0])
    if _grows_by_layers(net):
        keys.pop("layers", None)
    elif net.kind != "conv" or len(net.layers) > 1:
        keys["layers"] = str(len(net.layers))
    return keys


def _grows_by_layers(net: Network) -> bool:
    """Whether the patches decide the number of layers, and the reverse."""
    if net.kind != "conv" or any(key in net for key in _WIRINGS):
        return False
    if net.geometry == "recurrent":
        return len(net.shape) == 1
    return all(layer.reach == "local" and layer.pooling.name != "none" for layer in net.layers)


def _takes_any_size(net: Network) -> bool:
    """Whether the keys still describe this architecture when the patches are left open."""
    if net.kind != "conv":
        return net.kind != "gnn"
    if any(isinstance(net.said.get(key), list) for key in EACH_LAYER if key != "channels"):
        return False
    return _grows_by_layers(net) or (len(net.shape) == 1 and net.layers[0].reach == "global")


def _without_patches(net: Network, keys: dict[str, str]) -> dict[str, str]:
    """The keys for inputs of any size. The window then says whether they are images."""
    keys = {key: value for key, value in keys.items() if key != "patches"}
    window = keys.get("window", "2")
    return keys | {"window": f"{window}x{window}"} if len(net.shape) > 1 and window.isdigit() else keys


def _html(summary: Summary, listing_title: str) -> str:
    text = f'<p class="ex-verdict">{sentence(summary.title)}</p>{table(summary.rows, summary.notes)}'
    listing = f"<details><summary>{listing_title}</summary><pre>{escape(summary.listing)}</pre></details>"
    return text + listing if summary.listing else text
