"""A trained function's separation rank in words."""

from expressive.analysis.template_rank import TemplateRank
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, counted, partition


def summarize(result: TemplateRank) -> Summary:
    grid, block = ("x".join(map(str, shape)) for shape in (result.grid, result.block))
    matrix, values = "{:,} x {:,}".format(*result.submatrix), result.spectrum
    places = sorted({min(2**power, len(values)) for power in range(len(values).bit_length() + 1)})
    shares = ", ".join(f"#{place} {values[place - 1] / (values[0] or 1):.2g}" for place in places[1:])
    label = f"Separation rank, {partition(result.blocks, result.rows)}"
    rows = (
        Row(label, f"at least {amount(result.lower)}", f"for these weights: {result.lower_reason}"),
        Row("on these templates", f"at most {amount(result.upper)}", "the shorter side", inner=True),
        Row("Spectrum", matrix, "floating point, so it proves nothing"),
        Row("largest value", f"{values[0]:.3g}", f"then, as shares of it: {shares or 'none'}", inner=True),
        Row("effective rank", str(result.effective_rank), "values hold 99% of the variation", inner=True),
    )
    note = (
        f"The bound just fills the {matrix} submatrix, as it does for most weights, trained or not. "
        f"A larger {'--side' if result.lower < result.upper else 'set of templates'} may raise it. "
        "To tell models apart, compare their spectra."
    )
    blocks = f"{grid} blocks of {block}, {counted(result.templates, 'template')}"
    return Summary(f"{result.network.name or 'Network'}: {blocks}", rows, (note,) * result.fills)
