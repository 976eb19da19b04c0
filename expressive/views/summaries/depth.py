"""A verdict on depth efficiency in words."""

from collections.abc import Sequence

from expressive.analysis.depth import Depth
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.checker.statements.rival import is_shallow
from expressive.inputs.network import Network
from expressive.search.depth.rival import rival_name
from expressive.views.summary import Row, Summary
from expressive.views.words import QUANTIFIERS, amount, configuration, counted, headline, partition

_SHALLOW = "one hidden layer of unshared 1x1 convolutions"


def needs(net: Network, rival: Network, channels: int | str, rows: Rows, rank: int | None) -> str:
    """Such as "need at least 9 channels in the rival, a shallow ... (their rank is 81 or more for ...)"."""
    why = (
        "two patches interact"
        if rank is None
        else f"their rank is {amount(rank)} or more for {partition(net, rows)}"
    )
    if isinstance(channels, str):
        return f"cannot be matched at any width by {rival_name(rival)} ({why})"
    place = "in" if is_shallow(build(rival)) else "in some layer of"
    return f"need at least {counted(channels, 'channel')} {place} {rival_name(rival)} ({why})"


def shallow_words(rival: Network) -> str:
    """A shallow rival in full, but for its width."""
    return f"{_SHALLOW}, {configuration(rival)} of all patches, with {_biases(rival)}"


def _biases(rival: Network) -> str:
    biases = ["a bias in each channel"] * rival.layers[0].bias + ["an output bias"] * rival.output_bias
    return " and ".join(biases) or "no biases"


def rivals_note(rivals: Sequence[Network], part: str) -> str:
    """The rivals of one architecture in several configurations. Each has its `part` of a table or figure."""
    if not is_shallow(build(rivals[0])):
        return f"In each {part}, the channels are those of {rival_name(rivals[0])} with the same operators."
    operators = "; ".join(map(configuration, rivals))
    return f"The shallow rival is {_SHALLOW}, with {_biases(rivals[0])}. By {part}, it is {operators}."


def verdict_rows(result: Depth) -> list[Row]:
    """The verdict, its family, the bound for this very network, and the rival that they are about."""
    rows, rival = [Row("Depth efficiency", result.efficiency, result.reason)], result.rival
    if result.family:
        rows.append(Row("the family", detail=result.family, inner=True))
    if rival is None:
        return rows
    need = needs(result.network, rival, result.shallow_channels, result.rows, result.rank)
    rows.append(Row(QUANTIFIERS[result.of], detail=need, inner=True))
    if result.region:
        constant = ", since their score is constant" if result.region.shape == "dead" else ""
        detail = f"need only 1 channel in that rival{constant}: see `expressive counterexample`"
        rows.append(Row("other weights", detail=detail, inner=True))
    return rows + _rival_rows(rival, result.shallow_channels)


def _rival_rows(rival: Network, needed: int | str) -> list[Row]:
    if is_shallow(build(rival)):
        return [Row("Rival", detail=shallow_words(rival))]
    rows = [Row("Rival", detail=headline(rival))]
    if isinstance(needed, int) and max(rival.channels) < needed:
        widest = counted(max(rival.channels), "channel")
        rows.append(Row("as given", "too narrow", f"its widest layer has {widest}", inner=True))
    return rows


def summarize(result: Depth) -> Summary:
    rows = verdict_rows(result)
    if result.closed_form:  # Only the bound on a shallow rival has one, and that rival's row is the last.
        rows.insert(-1, Row("formula", formula=result.closed_form, inner=True))
    return Summary(headline(result.network), tuple(rows))
