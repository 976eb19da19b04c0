"""What `rank`, `allocate`, `survey` and `spectrum` print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import ceil, log2
from typing import TYPE_CHECKING

from expressive.analysis.rank_growth import rank_growth
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.inputs.partition import partition_name
from expressive.views.summaries.depth import shallow_words
from expressive.views.summary import Row, Summary, in_columns
from expressive.views.words import (
    ALMOST_ALL,
    LONGEST_HELD,
    ON_TEMPLATES,
    QUANTIFIERS,
    RANK_OF_A_PARTITION,
    amount,
    between,
    brief,
    by_runs,
    chance_below,
    counted,
    ends,
    headline,
    in_a_list,
    long_weights,
    partition,
    sides,
    somewhere_between,
    two_sides,
)

if TYPE_CHECKING:
    from expressive.analysis.allocation import Allocation
    from expressive.analysis.dimension import Dimension
    from expressive.analysis.rank import Rank, TemplateRank, TensorRank
    from expressive.analysis.spectrum import ModelSpectrum, PartitionSpectrum, Spectrum, Spread
    from expressive.analysis.survey import Survey
    from expressive.checker.graph.partition import Rows
    from expressive.inputs.network import Network

_HUGE = 10**15  # From here on a rank is also given in bits.
_WORTH_SAYING = 0.5  # A bound on a chance that is larger says too little.
_MOST_BARS = 24
_LONGEST_BAR = 30
_FIRST_VALUES = 8  # Of a long list of singular values, these and the last are shown.
_OF_THE_TABLE = (
    f"The rank is that of the table of scores, over all {ON_TEMPLATES}, "
    "in which one side of the partition picks the row, and the other the column."
)
_SEPARATION_RANK = (
    "The separation rank is the least number of products f(one side) * g(other side) "
    "that add up to the score, on all real inputs."
)


def of_rank(result: Rank) -> Summary:
    summary = of_enclosed_rank(result)
    rows = list(summary.rows)
    if result.upper >= _HUGE:
        rows += _rows_in_bits(result)
    if result.closed_form:
        rows.append(Row("the lower bound is", formula=result.closed_form, inner=True))
    return replace(summary, rows=rows)


def of_enclosed_rank(result: Rank) -> Summary:
    """The bracket alone. The network's formula and growth need not hold for a model that it encloses."""
    net = result.network
    rows = [rank_row(result), _partition_row(net, result.rows), *bracket_rows(result)]
    notes = [result.advice] if result.advice else []
    notes.append(_SEPARATION_RANK if net.real else _OF_THE_TABLE)
    if result.of == "almost-all":
        notes.append(ALMOST_ALL)
    return Summary(headline(net), rows, notes)


def _partition_row(net: Network, rows: Rows, unit: str = "patches") -> Row:
    return Row("partition", detail=two_sides(net, rows, unit), inner=True)


def rank_row(result: Rank) -> Row:
    sentence = f"{the_rank_is(result)} {somewhere_between(result.lower, result.upper)}."
    if bits := long_witness_bits(result):
        sentence += f" {long_weights(bits)}"
    measure = "Separation rank" if result.network.real else "Rank"
    label = f"{measure}, {partition(result.network, result.rows)}"
    return Row(label, between(result.lower, result.upper), sentence, point=True)


def the_rank_is(result: Rank) -> str:
    """The start of a sentence that says which weights the bracket is about."""
    measure = "separation rank" if result.network.real else "rank"
    if result.of != "best":
        return f"For {QUANTIFIERS[result.of]}, the {measure} is"
    bits = result.network.weight_bits
    return f"The largest {measure} that any weights{f' of {bits:,} bits' if bits else ''} give is"


def ranks_rows(ranks: dict[str, Rank]) -> list[Row]:
    """The ranks of one network, by the name of the partition. Equal brackets are told once."""
    names: dict[tuple[int, int], list[str]] = {}
    for name, found in ranks.items():
        names.setdefault((found.lower, found.upper), []).append(name)
    start = the_rank_is(next(iter(ranks.values())))
    if len(names) > 1:
        rows = [Row(", ".join(alike), somewhere_between(*pair), inner=True) for pair, alike in names.items()]
        return [Row("Rank", detail=f"{start}, for each partition:", point=True), *rows]
    [pair] = names
    where = "each of the partitions" if len(ranks) > 1 else "the partition"
    sentence = f"{start} {somewhere_between(*pair)} for {where} {in_a_list(list(ranks))}."
    return [Row("Rank", between(*pair), sentence, point=True)]


def ranks_notes(ranks: Iterable[Rank], other_bits: int = 0) -> list[str]:
    """What is said once for many ranks. `other_bits` is the length of the weights behind some other bound."""
    notes, ranks = [], list(ranks)
    if longest := max(other_bits, *map(long_witness_bits, ranks)):
        notes.append(long_weights(longest))
    if any("--max-side" in (found.advice or "") for found in ranks):
        notes.append("A larger --max-side may narrow a range. `expressive rank` tells more.")
    return notes


def weights_of(result: Rank) -> str:
    """Those that the bracket is about, such as "some weights of 8 bits"."""
    bits = result.network.weight_bits
    return QUANTIFIERS[result.of] + (f" of {bits:,} bits" if bits and result.of == "best" else "")


def long_witness_bits(result: Rank) -> int:
    """The length of a witness that no framework holds, and else 0. Under `weight_bits` it was asked for."""
    bits = result.witness_bits or 0
    return bits if bits > LONGEST_HELD and result.network.weight_bits is None else 0


def bracket_rows(result: Rank | Dimension) -> list[Row]:
    """The two ends with their reasons, and any probable value."""
    lower, upper = ends(result.lower, result.upper)
    rows = [
        Row("at least", lower, result.lower_reason, inner=True),
        Row("at most", upper, result.upper_reason, inner=True),
    ]
    if result.probable:
        chance = f"this is not proved, but it is right except with {chance_below(result.probable.failure)}"
        rows.append(Row("probably", brief(result.probable.value), chance, inner=True))
    return rows


def _rows_in_bits(result: Rank) -> list[Row]:
    """The bits of a huge bracket, and how they grow with the input."""
    bits = _bits(log2(max(result.lower, 1)), log2(result.upper))
    rows = [Row("in bits", bits, "the base-2 logarithm of the rank", inner=True)]
    if result.of == "weights" or result.network.real:  # Growth is measured over all weights, on the grid.
        return rows
    if growth := rank_growth(result.network, result.rows, result.lower, result.upper):
        area = "with the area" if len(growth.shape) > 1 else "with the input's length"
        laws = {"bounded": "slowly if at all", "boundary": "with the boundary's length", "area": area}
        lower, upper = laws[growth.lower], laws[growth.upper]
        both = lower if lower == upper else f"at the lower end {lower}, and at the upper end {upper}"
        smaller = f"{sides(growth.shape)} patches give {_bits(*growth.bits)} bits"
        detail = f"{both}. That is measured, not proved: {smaller}"
        rows.append(Row("the bits grow", detail=detail, inner=True))
    return rows


def _bits(lower: float, upper: float) -> str:
    return between(round(lower), round(upper))


def of_tensor_rank(result: TensorRank) -> Summary:
    net, bracket = result.network, (result.lower, result.upper)
    title = f"Tensor: {counted(net.size, 'patch', 'patches')}, {counted(net.templates, 'template')}"
    sentence = f"The rank of this tensor is {somewhere_between(*bracket)}."
    rows = [Row("Rank", between(*bracket), sentence, point=True), _partition_row(net, result.rows)]
    return Summary(title, rows, [result.advice, _OF_THE_TABLE] if result.advice else [_OF_THE_TABLE])


def of_template_rank(result: TemplateRank) -> Summary:
    matrix, values = "{:,} x {:,}".format(*result.submatrix), result.spectrum
    # The second, the fourth, the eighth and so on, and the last.
    places = sorted({min(2**power, len(values)) for power in range(len(values).bit_length() + 1)})[1:]
    shares = ", ".join(f"#{place} {values[place - 1] / (values[0] or 1):.2g}" for place in places)
    lower = f"at least {brief(result.lower)}"
    proved = f"For these weights, the separation rank is {lower}."
    measured = (
        f"In a {matrix} submatrix of the scores, {counted(result.effective_rank, 'singular value')} can hold "
        "99% of the variation. That is floating point, so it proves nothing."
    )
    limit = f"at most {brief(result.upper)}, the shorter side of their table of scores"
    rows = [
        Row("Separation rank", lower, proved, point=True),
        _partition_row(result.blocks, result.rows, "blocks"),
        Row("because", detail=result.lower_reason, inner=True),
        Row("these templates", detail=f"can show a rank of {limit}", inner=True),
        Row("Effective rank", str(result.effective_rank), measured, point=True),
        Row("largest value", f"{values[0]:.3g}", f"then, as shares of it: {shares or 'none'}", inner=True),
    ]
    note = (
        f"The bound just fills the {matrix} submatrix, as it does for most weights, trained or not. "
        f"A larger {'--side' if result.lower < result.upper else 'set of templates'} may raise it. "
        "To tell models apart, compare their singular values."
    )
    title = f"{result.network.name or 'Network'}: {blocks(result)}"
    return Summary(title, rows, [note, _SEPARATION_RANK] if result.fills else [_SEPARATION_RANK])


def blocks(result: TemplateRank | ModelSpectrum) -> str:
    """How the user's templates tile the input."""
    return f"{sides(result.grid)} blocks of {sides(result.block)}, {counted(result.templates, 'template')}"


def of_allocation(result: Allocation) -> Summary:
    channels, rank = by_runs(result.channels), "rank" if len(result.ranks) == 1 else "least rank"
    point = (
        f"For a high rank, the best channels{'' if result.optimal else ' that were found'} are {channels}. "
        f"They take {brief(result.parameters)} weights, of a budget of {brief(result.budget)}."
    )
    limit = f", and at most {MAX_CHANNELS:,} to a layer," if result.budget > MAX_CHANNELS else ""
    ceiling = f"no channels within the budget{limit} give a {rank} above {brief(result.ceiling)}"
    rows = [
        Row("Channels", channels, point, point=True),
        Row("optimal", "yes" if result.optimal else "not proved", ceiling, inner=True),
    ]
    ranks = {
        partition_name(result.network, found.rows) or f"number {number}": found
        for number, found in enumerate(result.ranks, 1)
    }
    rows += ranks_rows(ranks)
    if cheaper := result.curve[:-1]:
        rows.append(Row("Smaller budgets", detail="Fewer weights are enough for a lower rank:", point=True))
    for each in reversed(cheaper):
        detail = f"channels {by_runs(each.channels)} reach a {rank} of {brief(each.lower)}"
        rows.append(Row(counted(each.parameters, "weight"), detail=detail, inner=True))
    notes = [*ranks_notes(result.ranks), f"{RANK_OF_A_PARTITION} It is over all {ON_TEMPLATES}."]
    if len(result.ranks) > 1:
        notes.append("The least rank is the smallest of the ranks of these partitions.")
    if result.figure:
        notes.append(f"Saved the figure as {result.figure}.")
    return Summary(headline(result.network), rows, notes)


def of_survey(result: Survey) -> Summary:
    from expressive.numerics.distributions import DISTRIBUTIONS

    drawn = f"{DISTRIBUTIONS[result.distribution].words}, seed {result.seed}"
    rows = [
        Row("Ranks", detail=" ".join(_survey_sentences(result)), point=True),
        _partition_row(result.network, result.rows),
        Row("weights", detail=drawn, inner=True),
    ]
    notes = [_OF_THE_TABLE]
    if result.histogram and not result.at_least:
        notes.append("The 95% interval is for the chance that a new draw falls in that bar.")
    return Summary(headline(result.network), rows, notes, _bars(result) if result.histogram else "")


def _survey_sentences(result: Survey) -> Iterator[str]:
    """What the trials gave, and then how sure that is."""
    draws, settled = f"{counted(result.trials, 'draw')} of random weights", result.proved + result.probable
    if result.at_least:
        bounds = somewhere_between(min(result.at_least), max(result.at_least))
        yield f"Of {draws}, {result.trials - settled:,} gave only lower bounds on the rank ({bounds})."
        yield "A larger --max-side may settle them."
    elif result.median is not None:
        ranks = somewhere_between(min(result.histogram), max(result.histogram))
        median = f", with a median of {brief(result.median)}" if len(result.histogram) > 1 else ""
        yield f"In {draws}, the rank was {ranks}{median}."
    if settled == 0:
        return
    if result.at_least:
        exact = "The other rank is exact" if settled == 1 else f"The other {settled:,} ranks are exact"
    else:
        exact = "That rank is exact" if settled == 1 else f"All {settled:,} ranks are exact"
    any_is_wrong = result.probable * result.failure  # The union bound.
    if result.probable == 0:
        yield f"{exact}."
    elif any_is_wrong < _WORTH_SAYING:
        yield f"{exact}, except with {chance_below(any_is_wrong)}."
    else:
        yield f"Each of {counted(result.probable, 'rank')} may be wrong, with {chance_below(result.failure)}."


def _bars(result: Survey) -> str:
    """The histogram as text. If there are many ranks, each bar holds a run of them."""
    from expressive.analysis.survey import wilson

    least, most = min(result.histogram), max(result.histogram)
    run = 1 if len(result.histogram) <= _MOST_BARS else (most - least) // _MOST_BARS + 1
    counts: Counter[int] = Counter()
    for rank, count in result.histogram.items():
        counts[rank - (rank - least) % run] += count
    lines = [f"{'rank':>16}  {'trials':>9}  {'' if result.at_least else '95% interval'}"]
    for start, count in counts.items():
        interval = "" if result.at_least else "{:.1%} to {:.1%}".format(*wilson(count, result.trials))
        bar = "#" * ceil(_LONGEST_BAR * count / max(counts.values()))
        lines.append(f"{between(start, min(start + run - 1, most)):>16}  {count:>9,}  {interval:<18}{bar}")
    return "\n".join(lines)


def of_spectrum(result: Spectrum) -> Summary:
    values = [_scaled(value, result.exponent) for value in result.values]
    shown = values if len(values) <= _FIRST_VALUES + 2 else [*values[:_FIRST_VALUES], "...", values[-1]]
    table = "{:,} x {:,} table of scores".format(*result.shape)
    table = f"the {table}" if result.whole else f"a {table}, drawn at random from the whole one,"
    point = (
        f"For {result.of}, {table} has {counted(result.rank, 'singular value')} "
        f"above {result.tolerance:.2g} times the largest."
    )
    rows = [
        Row("Numerical rank", amount(result.rank), point, point=True),
        _partition_row(result.network, result.rows),
        Row("singular values", detail=", ".join(shown), inner=True),
    ]
    if result.shallow:
        point = (
            f"Take a network of {shallow_words(result.shallow[0].rival)}. "
            "Whatever its weights, it misses these scores by at least the errors below. "
            "An error is the root of the sum of the squared differences."
        )
        rows.append(Row("Shallow error", detail=point, point=True))
    for bound in result.shallow:
        share = "" if bound.relative is None else f"{bound.relative:.3%} of the scores' norm; "
        detail = f"{share}its rank is at most {brief(bound.rank)}"
        error = _scaled(bound.error, result.exponent)
        rows.append(Row(counted(bound.channels, "channel"), error, detail, inner=True))
    notes = [
        f"The table has the scores of {ON_TEMPLATES}. "
        "One side of the partition picks the row, and the other the column.",
        "These are floating-point numbers, and prove nothing. `expressive rank` gives the exact rank.",
    ]
    return Summary(headline(result.network), rows, [result.advice, *notes] if result.advice else notes)


def _scaled(value: float, exponent: int) -> str:
    """The value times 10 to the exponent, which may be past the range of floats."""
    if exponent == 0 or value == 0:
        return f"{value:.3g}"
    digits, _, power = f"{value:.2e}".partition("e")
    return f"{digits}e{int(power) + exponent:+}"


def of_model_spectrum(result: ModelSpectrum) -> Summary:
    table = [["", "Effective rank", "Entropy", "Centered entropy", "Matrix"], *map(_cells, result.partitions)]
    notes = [
        f"These numbers are floating point, from {result.runtime}, and prove nothing. "
        f"The input was read as {result.layout}.",
        "The effective rank counts the singular values that hold 99% of the scores' variation about their "
        "mean. The entanglement entropy is in bits, of the scores and then of that variation.",
    ]
    if any(not part.whole and 2 * part.effective_rank.high > min(part.shape) for part in result.partitions):
        notes.append("An effective rank is past half of its submatrix, so a larger --side may raise it.")
    point = (
        "The table measures how strongly the model ties together the two sides of each partition, "
        "on inputs built from your templates. Larger numbers mean stronger ties."
    )
    rows = [Row("Spectrum", detail=point, point=True)]
    return Summary(f"Spectrum of the model: {blocks(result)}", rows, notes, in_columns(table))


def partition_label(part: PartitionSpectrum) -> str:
    return part.name or f"rows {','.join(map(str, part.rows[:6]))}{',...' if len(part.rows) > 6 else ''}"


def _cells(part: PartitionSpectrum) -> list[str]:
    sampled = "whole" if part.whole else counted(len(part.values), "sample")
    return [
        partition_label(part),
        _spread(part.effective_rank, ".3g"),
        _spread(part.entropy, ".2f"),
        _spread(part.centered_entropy, ".2f"),
        f"{part.shape[0]} x {part.shape[1]}, {sampled}",
    ]


def _spread(spread: Spread, form: str) -> str:
    low, high = format(spread.low, form), format(spread.high, form)
    return low if low == high else f"{spread.mean:{form}} ({low} to {high})"
