"""The separation rank and the spectrum of a trained function, on the user's own templates."""

from collections.abc import Mapping

import numpy as np

from expressive.analysis import spectrum
from expressive.analysis.rank import TemplateRank, template_rank
from expressive.api.inputs import graph_and_weights, one_output, read_whole
from expressive.api.models import is_model, read_sides
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import dense
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.outputs import File, write_file
from expressive.inputs.partition import named_partitions
from expressive.inputs.templates import Templates, read_templates
from expressive.inputs.values import listed
from expressive.inputs.weight_bits import require_supported
from expressive.interop.layout import Layout, layouts
from expressive.interop.model import Model
from expressive.interop.runtime import Runtime, is_module, runtime_of
from expressive.numerics.floats import float_scores
from expressive.running.progress import progress_bar
from expressive.search.bounds import MAX_SIDE, Effort
from expressive.views import plots

MAX_SAMPLES, MAX_BATCH = 1000, 2**16


def trained_rank(
    net: object,
    keys: Mapping[str, object],
    rows: object,
    weights: object,
    file: object,
    block: object,
    side: object,
    output: object,
    effort: Effort,
) -> TemplateRank:
    """What `rank` does with a `template_file`."""
    side = None if side is None else read_whole("side", side, 1, MAX_SIDE)
    graph, given = one_output(*graph_and_weights(net, keys, weights, literal=True), output)
    require_supported("template_file", graph.net)
    templates = read_templates(file, graph.net.templates, graph.net.shape, block, effort.seed)
    return template_rank(graph, given, templates, templates.read_rows(rows), side, effort)


def trained_spectrum(
    source: object,
    keys: Mapping[str, object],
    rows: object,
    weights: object,
    output: object,
    seed: int,
    template_file: object,
    out: File | None,
    *,
    block: object = None,
    input_shape: object = None,
    side: object = spectrum.DEFAULT_SIDE,
    samples: object = spectrum.DEFAULT_SAMPLES,
    batch: object = spectrum.DEFAULT_BATCH,
) -> spectrum.ModelSpectrum:
    """What `spectrum` does with a `template_file`."""
    side = read_whole("side", side, 2, MAX_SIDE)
    samples = read_whole("samples", samples, 1, MAX_SAMPLES)
    batch = read_whole("batch", batch, 1, MAX_BATCH)
    form = plots.format_of(out)
    runtime, ways = _runtime(source, weights, input_shape, normalize_keys(keys))
    layout, templates = _fitting_layout(ways, template_file, block, seed)

    def scores(images: Array) -> Array:
        numeric = images.astype(np.float64) if images.dtype == object else images
        return runtime.scores(layout.arranged(numeric), output)

    with progress_bar("Scores") as progress:
        partitions = _partitions(templates, rows)
        found = spectrum.sampled_spectra(scores, templates, partitions, side, samples, batch, seed, progress)
    grid = templates.grid
    result = spectrum.ModelSpectrum(
        runtime.name, "floating point", str(layout), grid.shape, templates.block, grid.templates, found
    )
    if out is not None:
        from expressive.views.plots.matrices import draw_model_spectrum

        write_file(out, draw_model_spectrum(result).to_bytes(form))
    return result


def _runtime(
    source: object, weights: object, input_shape: object, keys: dict[str, object]
) -> tuple[Runtime, list[Layout]]:
    """What runs the model, and the ways in which its input may be laid out."""
    can_run_itself = (is_model(source) or callable(source)) and not isinstance(source, Model)
    if weights is not None or not can_run_itself:
        graph, given = graph_and_weights(source, keys, weights, literal=True)
        require_supported("template_file", graph.net)
        sides = (graph.net.templates, *graph.net.shape)
        features = np.eye(sides[0]) if given.F is None else dense(given.F).astype(np.float64)

        def run(batch: Array) -> Array:
            return float_scores(graph, given.at, np.einsum("bm...,mf->bf...", batch, features))

        return Runtime("our own forward pass", run), [Layout(sides, sides[0], sides[1:])]
    if others := [key for key in keys if key not in ("patches", "outputs")]:
        raise ExpressiveError(f"the model is run as it is, so leave out {others[0]}.")
    patches = read_sides("patches", keys.get("patches"), MAX_PATCHES)
    shape = read_sides("input_shape", input_shape, MAX_CHANNELS)
    runtime = runtime_of(source, keys.get("outputs"))
    return runtime, layouts(shape or _input_sides(source, runtime.sides, patches), patches)


def _input_sides(source: object, declared: Shape | None, patches: Shape | None) -> Shape:
    """The sides that the model declares, with the patches for those that it leaves open, as 0."""
    if declared is None and patches and is_module(source):
        from expressive.interop.torch_in import input_shape_of

        return input_shape_of(source, patches)
    sides = declared or (0,)
    if declared and patches and declared.count(0) == len(patches):
        open_sides = iter(patches)
        sides = tuple(side or next(open_sides) for side in declared)
    if not all(sides):
        raise ExpressiveError(
            "the model does not fix the size of its input. Give that of one input, without the batch, "
            "such as --input-shape 3x224x224, or 16 for 16 tokens."
        )
    return sides


def _fitting_layout(ways: list[Layout], file: object, block: object, seed: int) -> tuple[Layout, Templates]:
    """The first layout that the templates fit. If there is none, the first one's fault is reported."""
    faults = []
    for layout in ways:
        try:
            return layout, read_templates(file, layout.channels, layout.shape, block, seed)
        except ExpressiveError as fault:
            faults.append(fault)
    raise faults[0]


def _partitions(templates: Templates, rows: object) -> list[Rows]:
    """One partition, or a list of names and files. By default, each named one that splits the blocks."""
    if rows is None:
        named = named_partitions(templates.grid).values()
        return [each for each in dict.fromkeys(named) if 0 < len(each) < templates.grid.size]
    entries = listed(rows) or []
    are_names = all(isinstance(entry, str) and not entry.strip().isdigit() for entry in entries)
    if not (entries and are_names):
        return [templates.read_rows(rows)]
    return [templates.read_rows(entry) for entry in entries]
