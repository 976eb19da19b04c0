"""The three configurations as one table."""

from expressive.analysis.comparison import Comparison
from expressive.analysis.overview import Analysis
from expressive.views.summaries.depth import rivals_note
from expressive.views.summaries.universality import ANSWERS
from expressive.views.summary import Summary
from expressive.views.words import QUANTIFIERS, amount, between, configuration, headline


def summarize(result: Comparison) -> Summary:
    columns = [_column(analysis) for analysis in result.analyses.values()]
    table = [[label, *(column[label] for column in columns)] for label in columns[0]]
    widths = [max(map(len, cells)) + 3 for cells in zip(*table)]
    lines = ("  " + "".join(map(str.ljust, row, widths)).rstrip() for row in table)
    net = next(iter(result.analyses.values())).network
    rivals = [analysis.depth.rival for analysis in result.analyses.values() if analysis.depth.rival]
    note = "Universality is on the template grid. Every entry is proved; a range is a proved bracket."
    notes = (note, rivals_note(rivals, "column"))
    return Summary(headline(net, operators=False), notes=notes, listing="\n".join(lines))


def _column(analysis: Analysis) -> dict[str, str]:
    depth = analysis.depth
    channels = depth.shallow_channels
    label = "Shallow channels" if depth.rival and depth.rival.kind == "conv" else "Rival's channels"
    ranks = {f"Rank, {name}": between(rank.lower, rank.upper) for name, rank in analysis.ranks.items()}
    return {
        "": configuration(analysis.network).replace(" with", ",").removesuffix(" pooling"),
        "Universal": ANSWERS[analysis.universality.universal],
        "Depth efficiency": depth.efficiency,
        label: "no number suffices" if isinstance(channels, str) else f"at least {amount(channels)}",
        "  for": QUANTIFIERS[depth.of],
        **ranks,
        "  for ": QUANTIFIERS[analysis.ranks["even-odd"].of],
    }
