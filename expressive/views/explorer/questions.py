"""What the front end can ask. Each question puts its answer into a `Reply`, quickest part first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from expressive.analysis.rank import Rank, rank_result
from expressive.checker.description.keys import KEYS
from expressive.checker.exact import digits
from expressive.errors import ExpressiveError, unknown
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import named_partitions
from expressive.inputs.values import listed
from expressive.search.rank.strategies import RankSearch
from expressive.views import plots
from expressive.views.explorer import bottleneck, comparisons, drawings, files, statements
from expressive.views.explorer.messages import Message, Reply, Request, Settings, sentence, table
from expressive.views.explorer.opening import chosen_view
from expressive.views.explorer.settings import preset_of, read_settings
from expressive.views.layer_map import drawing_of
from expressive.views.subject import Subject, configuration_index
from expressive.views.summaries.ranks import bracket_rows, long_witness_bits, of_rank, weights_of
from expressive.views.words import between, headline, long_weights

Question = Callable[[Subject, Request, Reply], None]

_QUICK_SIDE = 64
_FEW_PATCHES = 64  # Up to here, all theorems together take no longer than a click.
_MOST_LAYERS_LISTED = 12


def answer(request: Request, reply: Reply) -> None:
    if request["ask"] == "open":
        return files.open_upload(request, reply)
    if request["ask"] not in _QUESTIONS:
        raise unknown("question", request["ask"], _QUESTIONS)
    subject = replace(read_settings(request["settings"]), progress=reply.progress)
    return _QUESTIONS[request["ask"]](subject, request, reply)


def _rank(subject: Subject, request: Request, reply: Reply) -> None:
    """The network's layout, and then ever narrower brackets."""
    reply.part(layout=_layout(subject, request["settings"]))
    search = RankSearch(subject.graph)
    for found in _early_brackets(subject, search):
        reply.part(rank=_bracket(found, final=found.lower == found.upper))
        if found.lower == found.upper:
            return
    reply.part(rank=_bracket(subject.rank(search), final=True))


def _early_brackets(subject: Subject, search: RankSearch) -> Iterator[Rank]:
    """One from the quickest theorems, where the others take long, and one from small matrices."""
    graph, rows = subject.graph, subject.rows
    if graph.size > _FEW_PATCHES and not (graph.is_circuit or subject.real):
        yield rank_result(graph, rows, search.first_bracket(rows))
    if subject.effort.max_side > _QUICK_SIDE:
        yield replace(subject, effort=replace(subject.effort, max_side=_QUICK_SIDE)).rank(search)


def _layout(subject: Subject, settings: Settings) -> Message:
    """What the controls and the painter show."""
    net = network_of(subject.graph)
    drawing = drawing_of(net)
    return {
        "headline": headline(net.replace(inputs="real") if subject.real else net),
        "shape": net.shape,
        "drawing": drawing._asdict() if drawing else None,
        "configuration": configuration_index(net),
        "switches": _switches(net),
        "remarks": {"channels": _channels_remark(net, settings)},
        "rows": subject.rows,
        "preset": preset_of(subject, settings),
        "presets": list(named_partitions(net)),
    }


def _switches(net: Network) -> dict[str, str]:
    """Whether each switch is on, off, or on in some layers only."""
    values = {key: value for key, value in net.architecture.values.items() if KEYS[key].is_switch}
    values["output_bias"] = net.output_bias
    states = {key: set(map(str, listed(value) or [value])) for key, value in values.items()}
    return {key: "mixed" if len(state) > 1 else state.pop().lower() for key, state in states.items()}


def _channels_remark(net: Network, settings: Settings) -> str | None:
    """How a list of channels was fitted to the layers."""
    given = listed(settings.get("channels"))
    if not given or len(given) == len(net.channels):
        return None
    widths = ", ".join(map(str, net.channels[:_MOST_LAYERS_LISTED]))
    ending = ", …" if len(net.channels) > _MOST_LAYERS_LISTED else "."
    return f"From layer 0 up, the channels are {widths}{ending}"


def _bracket(found: Rank, final: bool) -> Message:
    reasons, notes = bracket_rows(found), []
    if final:  # The summary also measures how the rank grows, which takes a second search.
        rows = list(of_rank(found).rows)
        reasons = rows[rows.index(reasons[0]) :]
        notes = [found.advice] if found.advice else []
    bits = long_witness_bits(found)
    return {
        "lower": digits(found.lower),
        "upper": digits(found.upper),
        "final": str(final).lower(),
        "value": sentence(between(found.lower, found.upper)),
        "quantifier": f"{_quantifier(found)}. {long_weights(bits)}" if bits else _quantifier(found),
        "reasons": table(reasons, notes),
    }


def _quantifier(found: Rank) -> str:
    """The words that follow the number."""
    if found.of != "best":
        return f"for {weights_of(found)}"
    bits = found.network.weight_bits
    weights = f"weights of {bits:,} bits" if bits else "weights"
    verb = "is" if found.lower == found.upper else "is the range of"
    return f"{verb} the largest rank that any {weights} give"


def _view(subject: Subject, request: Request, reply: Reply) -> None:
    view = chosen_view(request["settings"])
    reply.part(commands=files.commands(subject, request["settings"], view))
    if subject.real and view not in ("tree", "claim"):
        raise ExpressiveError("This tab is about the grid of templates. Under More, set Inputs to grid.")
    _VIEWS[view](subject, request, reply)


_QUESTIONS: dict[str, Question] = {
    "rank": _rank,
    "view": _view,
    "formula": drawings.vertex_formulas,
    "file": files.download,
}
_VIEWS: dict[str, Question] = {
    **dict.fromkeys(plots.FIGURES, drawings.figure),
    "tree": drawings.tree,
    "histogram": drawings.histogram,
    "path": drawings.path,
    "compare": comparisons.configurations,
    "versus": comparisons.two_networks,
    "bottleneck": bottleneck.bottleneck,
    "claim": statements.claim,
    "formula": statements.formula,
}
