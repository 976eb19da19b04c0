"""What do random weights give, and what do given weights give in floating point?"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Unpack

import expressive
from expressive.analysis import spectrum as spectra, survey as surveys
from expressive.api.arguments import (
    Keys,
    NetworkSource,
    Partition,
    Saved,
    Sides,
    TemplatesSource,
    WeightsSource,
)
from expressive.api.inputs import read_whole, read_workers, score_and_weights
from expressive.api.question import Flag, Topic, question
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph, build
from expressive.errors import ExpressiveError, Notice, at
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import read_rows
from expressive.inputs.values import exact, listed
from expressive.inputs.weight_bits import require_real_weights_to_draw
from expressive.numerics.distributions import DISTRIBUTIONS, random_weights, read_distribution
from expressive.running.progress import progress_bar
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.drawn_weights import outlook
from expressive.views.survey_file import survey_file

MAX_TRIALS = 10**9


@question(
    Topic.RANKS,
    "survey --patches 8 --templates 3 --channels 4 --pooling max --trials 200 --out ranks.csv",
    trials="How many weights to draw.",
    out=Flag("A .csv or .json file to save to and resume from.", names=("--out", "--output", "-o")),
)
def survey(
    net: NetworkSource | None = None,
    rows: Partition = "even-odd",
    trials: int = 1000,
    *,
    distribution: str = "uniform",
    out: Saved = None,
    workers: int | None = None,
    scheduler: str | None = None,
    max_side: int = 4096,
    seed: int = 0,
    **keys: Unpack[Keys],
) -> expressive.Survey:
    """Draw random weights many times, and count how often each rank occurs.

    Each of the `trials` draws all weights from the `distribution`, and finds their rank as `rank` does.
    `out` is a CSV or JSON file that is kept up to date, and that the same call resumes from.

    >>> survey(patches=4, templates=2, channels=2, pooling="product", trials=20).histogram
    {4: 20}
    """
    graph, _ = score_and_weights(net, keys, None)
    plan = surveys.SurveyPlan(
        network_of(graph),
        read_rows(network_of(graph), rows),
        read_distribution(distribution),
        Effort.read(max_side, seed),
    )
    trials = read_whole("trials", trials, 1, MAX_TRIALS)
    team = read_workers(workers, scheduler)
    if caution := outlook(graph, plan.rows, plan.effort):
        warnings.warn(caution, Notice, stacklevel=3)
    store = nullcontext((None, None)) if out is None else survey_file(out, plan, trials)
    with store as (done, save), progress_bar("Trials") as progress:
        return surveys.survey(
            graph, plan.rows, trials, plan.distribution, plan.effort, team, progress, done, save
        )


@question(
    Topic.RANKS,
    "spectrum --patches 8 --templates 3 --channels 4 --pooling max --shallow-channels 1,4",
    shallow_channels="Bound the error of one-layer networks this wide. Default: 1,2,4,8.",
    rival="Their pooling. Default: the network's own.",
    tolerance="Count the values above this share of the largest.",
    rows="A partition, as for `rank`. Default: even-odd. With --template-file, several names; default: all.",
    template_file=Flag("Your own patches, images or token ids: run any model on them.", metavar="FILE"),
    block="Cut the patches, of this size, from whole images in that file.",
    input_shape="The shape of one input, such as 3x224x224, where the model leaves it open.",
    side="The side of each sampled submatrix. Default: 32.",
    samples="The submatrices for each partition. Default: 3.",
    batch="The inputs that the model gets at once. Default: 32.",
    out="Draw the partitions' spectra, as .svg, .pdf or .png.",
)
def spectrum(
    net: NetworkSource | Callable[[Array], Array] | None = None,
    rows: Partition | Sequence[Partition] | None = None,
    weights: WeightsSource | None = None,
    *,
    template_file: TemplatesSource | None = None,
    block: Sides | None = None,
    input_shape: Sides | None = None,
    side: int | None = None,
    samples: int | None = None,
    batch: int | None = None,
    out: Saved = None,
    shallow_channels: int | Sequence[int] | None = None,
    rival: str | None = None,
    tolerance: float | None = None,
    distribution: str = "uniform",
    output: int = 0,
    max_side: int = 4096,
    seed: int = 0,
    **keys: Unpack[Keys],
) -> expressive.Spectrum | expressive.ModelSpectrum:
    """Show the singular values of the table of scores, in floating point, for given or random weights.

    They bound the error of each shallow network with `shallow_channels` and the pooling `rival`.

    With a `template_file`, `net` may be any ONNX model, `torch.nn.Module` or function of a NumPy batch.
    Its own runtime scores inputs made of your templates, for each of several partitions.

    >>> spectrum(patches=4, templates=2, channels=2, pooling="product", rows="left-right").rank
    2
    """
    effort, distribution = Effort.read(max_side, seed), read_distribution(distribution)
    sampling = _given(block=block, input_shape=input_shape, side=side, samples=samples, batch=batch)
    if template_file is not None:
        from expressive.api.trained import trained_spectrum

        unused = _given(shallow_channels=shallow_channels, rival=rival, tolerance=tolerance)
        if distribution != "uniform":
            unused["distribution"] = distribution
        if effort.max_side != DEFAULT_EFFORT.max_side:
            unused["max_side"] = max_side
        if unused:
            raise ExpressiveError(f"{next(iter(unused))} does not go with template_file. Leave it out.")
        return trained_spectrum(net, keys, rows, weights, output, effort.seed, template_file, out, **sampling)
    if unused := sampling | _given(out=out):
        raise ExpressiveError(f"{next(iter(unused))} goes with template_file.")
    graph, given = score_and_weights(net, keys, weights, output, own_weights=True)
    if given is not None and distribution != "uniform":
        raise ExpressiveError("no weights are drawn, since they are given. Leave out distribution.")
    with at("tolerance"):
        if tolerance is not None and not 0 <= exact(tolerance) <= 1:
            raise ExpressiveError("it is relative to the largest value, so give a number from 0 to 1.")
    rivals = _shallow_rivals(graph, shallow_channels, rival)
    chosen = read_rows(network_of(graph), "even-odd" if rows is None else rows)
    words = "these weights"
    if given is None:
        require_real_weights_to_draw(graph.net, "give weights")
        given = random_weights(graph, distribution, effort.seed)
        words = f"random weights, {DISTRIBUTIONS[distribution].words}"
    share = None if tolerance is None else float(exact(tolerance))
    return spectra.spectrum(graph, chosen, given, rivals, share, effort, words)


def _given(**arguments: object) -> dict[str, object]:
    return {name: value for name, value in arguments.items() if value is not None}


def _shallow_rivals(graph: Graph, channels: object, pooling: str | None) -> tuple[Graph, ...]:
    """One for each number of channels, with this pooling or else the first pooling layer's operators."""
    net = graph.net
    keys: dict[str, object] = {"patches": net.patches, "templates": net.templates, "window": "global"}
    keys |= {"bias": any(layer.bias for layer in net.layers), "output_bias": net.output_bias}
    if pooling is not None:
        keys["pooling"] = pooling
    elif first := next((node for node in graph.reduces if node.pools), None):
        keys |= {"pooling": first.pooling.name, "activation": net.layers[first.layer].activation.name}
    else:
        keys |= {"pooling": "sum", "activation": net.layers[0].activation.name}
    with at("shallow_channels"):
        counts = listed((1, 2, 4, 8) if channels is None else channels)
        counts = [channels] if counts is None else counts
        return tuple(build(Network(channels=count, **keys)) for count in counts)
