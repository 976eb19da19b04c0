"""Reading an ONNX model. A reading is refused if it differs from its source on random inputs."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.keys import MAX_PATCHES
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.files import File
from expressive.inputs.network import Network
from expressive.inputs.weight_files import read_weights
from expressive.interop import onnx_file, onnx_graph, recurrent
from expressive.interop.constants import Constants
from expressive.interop.differences import differences
from expressive.interop.drafts import DraftTable
from expressive.interop.freedom import Freedom
from expressive.interop.layout import Layout, batched_layouts, doubt
from expressive.interop.model import Model
from expressive.interop.onnx_file import FLOATS, refusing_damage
from expressive.interop.onnx_out import is_export, read_export
from expressive.interop.roles import Roles, file_roles
from expressive.interop.tables import Tables, tables_of
from expressive.interop.walk import Scrambled, Walk
from expressive.numerics.floats import float_scores

OLDEST_OPSET = 7  # Broadcasting had other rules before.
_CHEAP = 10**7  # The multiplications in one score, up to which we compare on many inputs.
# About half of the digits of the model's float type. Attributes are float32 even in a float64 model.
_TOLERANCE, _TOLERANCES = 2e-4, {"float16": 3e-2, "bfloat16": 1e-1}
_EDITED = "the graph was changed after its export"
_UNROLLED = "its nn.RNN was exported step by step (pass the module itself, or export it with dynamo=False)"
_UNMARKED = "The file does not say which tensors are trained, so each stored tensor counts as a parameter."


class ModelOptions(NamedTuple):
    """What the user says of a model: the shape of one input, its positions, and the name of an output."""

    input_shape: Shape | None = None
    patches: Shape | None = None
    output: object = None


class Traced(NamedTuple):
    """The module that a graph was traced from: how to run it, and the roles of its tensors."""

    run: Callable[[Array], Array]
    roles: Roles


@dataclass(frozen=True)
class Source:
    """The `nodes` of a graph that lead from its `input` to its `scores`. `folder` has its external data."""

    proto: onnx.ModelProto
    folder: str | None
    module: Traced | None
    input: onnx.ValueInfoProto
    nodes: list[onnx.NodeProto]
    scores: str
    left_off: tuple[str, ...]  # The operators that turn the scores into the output.
    output: str | None  # Its name.

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(self.input.type.tensor_type.elem_type))

    @cached_property
    def roles(self) -> Roles:
        if self.module:
            return self.module.roles
        return file_roles(self.proto, Constants(self.proto, self.folder, self.dtype))

    def new_walk(self, layout: Layout, batch: int, held: frozenset[Hashable] = frozenset()) -> Walk:
        freedom = Freedom(Constants(self.proto, self.folder, self.dtype), self.nodes, self.roles)
        return Walk(freedom, self.input.name, layout, batch, held)

    def run(self, inputs: Array, batch: int) -> Array:
        """The scores of each input, by onnxruntime."""
        session = onnx_file.exact_session(self.proto, self.folder, [self.scores])
        if not batch:
            return np.array([session({self.input.name: one})[0] for one in inputs])
        # Each input leads a batch, and the others fill it, which shows if the model mixes them.
        feeds = (np.resize(np.roll(inputs, -i, 0), (batch, *inputs.shape[1:])) for i in range(len(inputs)))
        return np.array([session({self.input.name: feed})[0].reshape(batch, -1)[0] for feed in feeds])


def read_onnx(given: File | onnx.ModelProto, request: ModelOptions, module: Traced | None = None) -> Model:
    """The network of a model, once it is seen to compute what the model does, or the traced `module`."""
    proto, folder = onnx_file.load(given)
    with refusing_damage():
        if is_export(proto) and (own := read_export(proto, folder)):
            return own
        cause = _EDITED if is_export(proto) else _UNROLLED if recurrent.is_unrolled(proto) else None
        with at(cause) if cause else nullcontext():
            proto = onnx_file.in_order(proto)
            proto = proto if module else recurrent.with_batch_first(proto)
            return _first_reading(_source(proto, folder, request.output, module), request)


def _source(proto: onnx.ModelProto, folder: str | None, output: object, module: Traced | None) -> Source:
    # A trace has only the output that was asked for. With one output, a number is the network's `outputs`.
    is_chosen = module is not None or (len(proto.graph.output) == 1 and str(output).isdigit())
    name = onnx_file.chosen_output(proto.graph, None if is_chosen else output)
    scores, left_off = onnx_graph.scores_in(proto.graph, name)
    nodes, entries = onnx_file.needed_nodes(proto.graph, scores), onnx_file.inputs_of(proto.graph)
    recurrent.check_cells(nodes, scores)
    if len(entries) != 1:
        raise ExpressiveError(
            f"the model has {len(entries)} inputs, {quoted([entry.name for entry in entries])}, "
            "but a network has one. Export it with one input and its weights."
        )
    [entry] = entries
    is_cast = all(node.op_type == "Cast" for node in nodes if entry.name in node.input)
    kind = entry.type.tensor_type.elem_type
    if kind not in FLOATS and not is_cast:
        raise ExpressiveError(
            f"the input's type is {onnx.TensorProto.DataType.Name(kind)}, on which operators round or wrap. "
            f"Export the model with a float input. {onnx_graph.WAY_OUT}"
        )
    onnx_graph.check_operators(nodes, entry.name)
    if (opset := onnx_file.opset_of(proto)) < OLDEST_OPSET:
        raise ExpressiveError(
            f"opset {opset} is older than {OLDEST_OPSET}. Run onnx.version_converter on it."
        )
    asked = None if output is None else str(output)
    return Source(proto, folder, module, entry, nodes, scores, left_off, asked if module else name)


def _first_reading(source: Source, request: ModelOptions) -> Model:
    """Try each layout. If none works, report the fault of the one that got furthest."""
    declared = onnx_file.declared_sides(source.input)
    attempts, faults = list(batched_layouts(declared, request.input_shape, request.patches)), []
    shape = attempts[0][0].shape
    if prod(shape) > MAX_PATCHES:
        raise ExpressiveError(f"the input's positions {list(shape)} are past the limit of {MAX_PATCHES:,}.")
    for layout, batch in attempts:
        walk = source.new_walk(layout, batch)
        try:
            with refusing_damage():
                return _reading(source, walk, is_guess=layout.shape != request.patches)
        except ExpressiveError as fault:
            progress = walk.steps, not isinstance(fault, Scrambled)
            faults.append((progress, fault))
        # A flat input shows its layout only when an operator slides over it.
        seen = walk.slides_over or ()
        if len(seen) in (2, 3) and prod(seen) == prod(layout.sides):
            found = [(Layout(layout.sides, seen[0], seen[1:], last), batch) for last in (False, True)]
            attempts += [each for each in found if each not in attempts]
    raise max(faults, key=lambda pair: pair[0])[1]


def _reading(source: Source, walk: Walk, is_guess: bool) -> Model:
    def reread(held: frozenset[Hashable]) -> tuple[Walk, list[DraftTable]]:
        again = source.new_walk(walk.layout, walk.batch, held)
        return again, onnx_graph.walk_nodes(again, source.nodes, source.scores)

    drafts = onnx_graph.walk_nodes(walk, source.nodes, source.scores)
    tables = tables_of(drafts)
    found = differences(source.roles, walk, drafts, tables, reread)
    if not source.roles.is_marked:
        walk.note(_UNMARKED)
    walk.note(_compare(source, tables, walk))
    if is_export(source.proto):
        walk.note(f"{_EDITED.capitalize()}, so only its operators were read.")
    if recurrent.is_unrolled(source.proto):
        walk.note(f"The model is not read as a cell, since {_UNROLLED}.")

    def model(blank: bool) -> Model:
        net, enclosure = tables.network(blank), found.enclosure(blank)
        operators = tables.operators(as_list=bool(net.tables))
        if len(operators) == len(net.layers):  # The network begins with a table that drops the blank.
            operators.insert(0, ())
        return Model(
            network=net,
            input_shape=(walk.layout.channels, *walk.layout.shape),
            sources=tuple(operators),
            left_off=source.left_off,
            larger=found.larger,
            smaller=found.smaller,
            enclosure=enclosure,
            guessed=doubt(walk.layout, is_confirmed=bool(walk.slides_over)) if is_guess else None,
            output=source.output,
            notes=tuple(walk.notes),
            weight_source=partial(_weights, tables, net, blank),
            one_score=tables.score_networks(blank, None) if found.larger and not enclosure else None,
        )

    literal = model(blank=False)
    if walk.layout.channels > 1:
        return literal
    # One template would leave a single input to ask about.
    note = "The input has one channel, so the two templates are the values 0 and 1."
    return replace(model(blank=True), literal=literal, notes=(note, *walk.notes))


def _weights(tables: Tables, net: Network, blank: bool) -> Weights:
    with refusing_damage(), np.errstate(all="ignore"):
        *layers, [output] = (list(matrices()) for matrices in tables.matrices(blank))
        return read_weights({"layers": layers, "output": output}, build(net))


def _compare(source: Source, tables: Tables, walk: Walk) -> str:
    """A sentence on what was compared. A module is compared with its final operators, and a file without."""
    files = onnx_file.external_files(source.proto)
    if not all(source.folder and Path(source.folder, name).is_file() for name in files):
        return "Without its data files, the reading was not compared with the model."
    judge, final = ("PyTorch", source.left_off) if source.module else ("onnxruntime", ())
    run = source.module.run if source.module else partial(source.run, batch=walk.batch)
    graph, slots, layout = build(tables.network()), tables.matrices(), walk.layout
    count = 8 if graph.products <= _CHEAP else 1
    images = np.random.default_rng(0).normal(size=(2 * count, layout.channels, *layout.shape))
    images[count:] *= 8  # Large inputs reach the corners that small ones miss.
    images = (np.abs(images) if source.dtype.kind in "ub" else images).astype(source.dtype)
    with np.errstate(all="ignore"):
        theirs = np.reshape(run(layout.arranged(images)), (len(images), -1))[:, walk.scored].astype(
            np.float64
        )
        matrices = lru_cache(maxsize=1)(lambda slot: list(slots[slot]()))  # One slot at a time in memory.
        ours = float_scores(graph, lambda slot, index: matrices(slot)[index], images)
        if ours.shape != theirs.shape:
            raise ExpressiveError(f"we read {ours.shape[1]} scores, but {judge} gives {theirs.shape[1]}.")
        usable = np.asarray((np.isfinite(theirs) & np.isfinite(ours)).all(axis=1))
        # Rounding grows with the scores, so the inputs of one scale share an allowance.
        sizes = np.where(usable[:, None], np.abs(ours), 0).reshape(2, -1).max(axis=1).repeat(count)
        allowed = _TOLERANCES.get(source.dtype.name, _TOLERANCE) * np.maximum(sizes, 1 if final else 1e-30)
        for name in final:
            ours = _final(name, ours)
        gaps = np.where(usable[:, None], np.abs(ours - theirs) / allowed[:, None], 0)
    if gaps.max() > 1:
        worst = np.unravel_index(gaps.argmax(), gaps.shape)
        raise ExpressiveError(
            f"what we read is not what it computes. On a random input, output {worst[1]} is "
            f"{theirs[worst]:.6g} in {judge}, but {ours[worst]:.6g} in our reading. Some step is "
            "lost in the export or in the reading, or the model mixes the inputs of a batch. "
            "`expressive spectrum --template-file` runs it as it is."
        )
    if not usable.any():
        return "The model's scores are not finite on random inputs, so the reading was not compared with it."
    return f"The reading agrees with {judge} on {usable.sum()} random inputs."


def _final(name: str, scores: Array) -> Array:
    from scipy import special

    if name == "Sigmoid":
        return np.asarray(special.expit(scores))
    return np.asarray((special.softmax if name == "Softmax" else special.log_softmax)(scores, axis=1))
