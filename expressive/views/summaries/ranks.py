"""What `rank`, `allocate`, `survey` and `spectrum` print."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import ceil, log2
from typing import TYPE_CHECKING

from expressive.analysis.rank_growth import rank_growth
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.inputs.partition import partition_name
from expressive.views.summaries.depth import shallow_words
from expressive.views.summary import Row, Summary, in_columns
from expressive.views.words import (
    LONGEST_HELD,
    QUANTIFIERS,
    amount,
    between,
    by_runs,
    counted,
    headline,
    long_weights,
    partition,
    sides,
)

if TYPE_CHECKING:
    from expressive.analysis.allocation import Allocation
    from expressive.analysis.dimension import Dimension
    from expressive.analysis.rank import Rank, TemplateRank, TensorRank
    from expressive.analysis.spectrum import ModelSpectrum, PartitionSpectrum, Spectrum, Spread
    from expressive.analysis.survey import Survey

_HUGE = 10**15  # From here on a rank is also given in bits.
_MOST_BARS = 24
_LONGEST_BAR = 30
_FIRST_VALUES = 8  # Of a long list of singular values, these and the last are shown.


def of_rank(result: Rank) -> Summary:
    summary = of_enclosed_rank(result)
    rows = list(summary.rows)
    if result.upper >= _HUGE:
        rows += _rows_in_bits(result)
    if result.closed_form:
        rows.append(Row("lower bound", formula=result.closed_form, inner=True))
    return replace(summary, rows=rows)


def of_enclosed_rank(result: Rank) -> Summary:
    """The bracket alone. The network's formula and growth need not hold for a model that it encloses."""
    rows = [rank_row(result), *bracket_rows(result)]
    return Summary(headline(result.network), rows, [result.advice] if result.advice else [])


def rank_row(result: Rank, name: str | None = None) -> Row:
    quantifier = weights_of(result)
    if result.of == "best":
        quantifier += f", and no {'such ' if result.network.weight_bits else ''}weights give more"
    if bits := long_witness_bits(result):
        quantifier += f". {long_weights(bits)}"
    measure = "Separation rank" if result.network.real else "Rank"
    label = f"{measure}, {name or partition(result.network, result.rows)}"
    return Row(label, between(result.lower, result.upper), f"for {quantifier}")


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
    rows = [
        Row("at least", amount(result.lower), result.lower_reason, inner=True),
        Row("at most", amount(result.upper), result.upper_reason, inner=True),
    ]
    if result.probable:
        chance = f"not proved: wrong with probability at most {result.probable.failure:.2g}"
        rows.append(Row("probably", amount(result.probable.value), chance, inner=True))
    return rows


def _rows_in_bits(result: Rank) -> list[Row]:
    """The bits of a huge bracket, and how they grow with the input."""
    bits = _bits(log2(max(result.lower, 1)), log2(result.upper))
    rows = [Row("in bits", bits, "the base-2 logarithm of the rank", inner=True)]
    if result.of == "weights" or result.network.real:  # Growth is measured over all weights, on the grid.
        return rows
    if growth := rank_growth(result.network, result.rows, result.lower, result.upper):
        area = "with the area" if len(growth.shape) > 1 else "with the length"
        laws = {"bounded": "slowly if at all", "boundary": "with the boundary's length", "area": area}
        lower, upper = laws[growth.lower], laws[growth.upper]
        both = lower if lower == upper else f"the lower end {lower}, the upper end {upper}"
        measured = f"measured, not proved: {_bits(*growth.bits)} on {sides(growth.shape)} patches"
        rows.append(Row("the bits grow", both, measured, inner=True))
    return rows


def _bits(lower: float, upper: float) -> str:
    return between(round(lower), round(upper))


def of_tensor_rank(result: TensorRank) -> Summary:
    net = result.network
    title = f"Tensor: {counted(net.size, 'patch', 'patches')}, {counted(net.templates, 'template')}"
    row = Row(f"Rank, {partition(net, result.rows)}", between(result.lower, result.upper), "for this tensor")
    return Summary(title, [row], [result.advice] if result.advice else [])


def of_template_rank(result: TemplateRank) -> Summary:
    matrix, values = "{:,} x {:,}".format(*result.submatrix), result.spectrum
    # The second, the fourth, the eighth and so on, and the last.
    places = sorted({min(2**power, len(values)) for power in range(len(values).bit_length() + 1)})[1:]
    shares = ", ".join(f"#{place} {values[place - 1] / (values[0] or 1):.2g}" for place in places)
    label = f"Separation rank, {partition(result.blocks, result.rows)}"
    rows = [
        Row(label, f"at least {amount(result.lower)}", f"for these weights: {result.lower_reason}"),
        Row("on these templates", f"at most {amount(result.upper)}", "the shorter side", inner=True),
        Row("Spectrum", matrix, "floating point, so it proves nothing"),
        Row("largest value", f"{values[0]:.3g}", f"then, as shares of it: {shares or 'none'}", inner=True),
        Row("effective rank", str(result.effective_rank), "values hold 99% of the variation", inner=True),
    ]
    note = (
        f"The bound just fills the {matrix} submatrix, as it does for most weights, trained or not. "
        f"A larger {'--side' if result.lower < result.upper else 'set of templates'} may raise it. "
        "To tell models apart, compare their spectra."
    )
    title = f"{result.network.name or 'Network'}: {blocks(result)}"
    return Summary(title, rows, [note] if result.fills else [])


def blocks(result: TemplateRank | ModelSpectrum) -> str:
    """How the user's templates tile the input."""
    return f"{sides(result.grid)} blocks of {sides(result.block)}, {counted(result.templates, 'template')}"


def of_allocation(result: Allocation) -> Summary:
    rows = [
        Row("Channels", by_runs(result.channels)),
        Row("Weights", amount(result.parameters), f"of a budget of {amount(result.budget)}"),
    ]
    for number, found in enumerate(result.ranks, 1):
        rows.append(rank_row(found, partition_name(result.network, found.rows) or f"partition {number}"))
    rank = "rank" if len(result.ranks) == 1 else "least rank on these partitions"
    limit = f", and at most {MAX_CHANNELS:,} to a layer," if result.budget > MAX_CHANNELS else ""
    ceiling = f"no channels within the budget{limit} give a {rank} above {amount(result.ceiling)}"
    rows.append(Row("Optimal", "yes" if result.optimal else "not proved", ceiling))
    for point in reversed(result.curve[:-1]):
        detail = f"channels {by_runs(point.channels)} reach {amount(point.lower)}"
        rows.append(Row(f"With {amount(point.parameters)} weights", detail=detail))
    notes = [f"Saved the figure as {result.figure}."] if result.figure else []
    return Summary(headline(result.network), rows, notes)


def of_survey(result: Survey) -> Summary:
    from expressive.numerics.distributions import DISTRIBUTIONS

    drawn = f"weights {DISTRIBUTIONS[result.distribution].words}, seed {result.seed}"
    rows = [
        Row("Partition", detail=partition(result.network, result.rows)),
        Row("Trials", amount(result.trials), drawn),
        Row("proved", amount(result.proved), inner=True),
    ]
    if result.probable:
        chance = f"each wrong with probability at most {result.failure:.2g}"
        rows.append(Row("probable", amount(result.probable), chance, inner=True))
    if result.at_least:
        bounds = between(min(result.at_least), max(result.at_least))
        advice = f"only lower bounds, {bounds}; a larger --max-side may settle them"
        rows.append(Row("open", amount(sum(result.at_least.values())), advice, inner=True))
    if result.median is not None:
        rows.append(Row("Median rank", amount(result.median), "over these random weights"))
    return Summary(headline(result.network), rows, listing=_bars(result) if result.histogram else "")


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
    matrix = "{:,} x {:,}".format(*result.shape) + ("" if result.whole else ", a random submatrix")
    rows = [
        Row("Matrix", detail=f"{partition(result.network, result.rows)}, {matrix}, for {result.of}"),
        Row("Singular values", detail=", ".join(shown)),
        Row("Numerical rank", amount(result.rank), f"values above {result.tolerance:.2g} times the largest"),
    ]
    if result.shallow:
        rival = shallow_words(result.shallow[0].rival)
        detail = f"the rival is {rival}. In the Frobenius norm, it comes no closer than"
        rows.append(Row("Shallow error", detail=detail))
    for bound in result.shallow:
        share = "" if bound.relative is None else f"{bound.relative:.3%} of the norm; "
        detail = f"{share}its rank is at most {amount(bound.rank)}"
        error = _scaled(bound.error, result.exponent)
        rows.append(Row(counted(bound.channels, "channel"), error, detail, inner=True))
    note = "These are floating-point numbers, and prove nothing. `expressive rank` gives the exact rank."
    return Summary(headline(result.network), rows, [note])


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
    return Summary(f"Spectrum of the model: {blocks(result)}", notes=notes, listing=in_columns(table))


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
