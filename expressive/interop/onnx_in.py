"""Reading an ONNX model."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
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
from expressive.interop import agreement, onnx_file, onnx_graph
from expressive.interop.constants import FLOATS, Constants
from expressive.interop.differences import Differences
from expressive.interop.drafts import Draft
from expressive.interop.entries import Scrambled
from expressive.interop.freedom import Freedom
from expressive.interop.layout import Layout, doubt, layouts
from expressive.interop.model import Model
from expressive.interop.onnx_graph import explained
from expressive.interop.onnx_out import read_export
from expressive.interop.roles import Roles, file_roles
from expressive.interop.walk import Walk

OLDEST_OPSET = 7  # Broadcasting had other rules before.
_MOST_INPUTS = 2**24
_UNMARKED = "The file does not say which tensors are trained, so each stored tensor counts as a parameter."


class Request(NamedTuple):
    """What the user says of a model: the shape of one input, its positions, and the name of an output."""

    input_shape: Shape | None = None
    patches: Shape | None = None
    output: object = None


class Traced(NamedTuple):
    """The module that a graph was traced from: how to run it, and the roles of its tensors."""

    run: Callable[[Array], Array]
    roles: Roles


class Attempt(NamedTuple):
    """One way to read the input. A `batch` of 0 means that it has no batch axis."""

    layout: Layout
    batch: int


@dataclass(frozen=True)
class Source:
    """The part of a graph that leads from its input to its `scores`."""

    proto: onnx.ModelProto
    folder: str | None
    entry: onnx.ValueInfoProto
    nodes: list[onnx.NodeProto]
    output: str
    scores: str
    left_off: tuple[str, ...]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(self.entry.type.tensor_type.elem_type))

    @property
    def has_weights(self) -> bool:
        files = onnx_file.external_files(self.proto)
        return all(self.folder and Path(self.folder, name).is_file() for name in files)

    def constants(self) -> Constants:
        return Constants(self.proto, self.folder, self.dtype)

    def start(
        self, roles: Roles, layout: Layout, batch: int, held: frozenset[Hashable] = frozenset()
    ) -> Walk:
        walk = Walk(Freedom(self.constants(), self.nodes, roles), layout, batch, held)
        walk.begin(self.entry.name, bool(batch))
        return walk

    def reread(self, roles: Roles, first: Walk, held: frozenset[Hashable]) -> tuple[Walk, list[Draft]]:
        walk = self.start(roles, first.layout, first.batch, held)
        return walk, onnx_graph.walk_nodes(walk, self.nodes, self.scores)

    def original(self, batch: int) -> agreement.Original:
        def run(inputs: Array) -> Array:
            once = onnx_file.exact_session(self.proto, self.folder, [self.scores])
            # Other inputs fill a fixed batch, which shows if the model mixes them.
            feeds = [
                np.resize(np.roll(inputs, -i, 0), (batch, *inputs.shape[1:])) for i in range(len(inputs))
            ]
            scores = [once({self.entry.name: feed})[0] for feed in (feeds if batch else inputs)]
            return np.array([each.reshape(batch or 1, -1)[0] for each in scores])

        return agreement.Original("onnxruntime", run, self.dtype)


def read_onnx(given: File | onnx.ModelProto, request: Request, module: Traced | None = None) -> Model:
    """The network of a model, once it is seen to compute what the model does, or the traced `module`."""
    proto, folder = onnx_file.load(given)
    with explained():
        own = read_export(proto, folder)
        if isinstance(own, Model):
            return own
        with at(own) if own else explained():
            model = _first_reading(
                _source(onnx_graph.in_order(proto), folder, request.output), request, module
            )
    return model.noting(f"{own.capitalize()}, so only its operators were read.") if own else model


def _source(proto: onnx.ModelProto, folder: str | None, output: object) -> Source:
    # With one output to choose from, a number is the key `outputs` of the network.
    output = None if len(proto.graph.output) == 1 and str(output).isdigit() else output
    name = onnx_file.chosen_output(proto.graph, output)
    scores, left_off = onnx_graph.scores_in(proto.graph, name)
    nodes, entries = onnx_graph.needed_nodes(proto.graph, scores), onnx_file.inputs_of(proto.graph)
    if len(entries) != 1:
        raise ExpressiveError(
            f"the model has {len(entries)} inputs, {quoted([entry.name for entry in entries])}, "
            "but a network has one. Export it with one input and its weights."
        )
    [entry] = entries
    is_cast = all(node.op_type == "Cast" for node in nodes if entry.name in node.input)
    if (kind := entry.type.tensor_type.elem_type) not in FLOATS and not is_cast:
        raise ExpressiveError(
            f"the input's type is {onnx.TensorProto.DataType.Name(kind)}, on which operators round or wrap. "
            f"Export the model with a float input. {onnx_graph.WAY_OUT}"
        )
    onnx_graph.check_operators(nodes, entry.name)
    if (opset := onnx_file.opset_of(proto)) < OLDEST_OPSET:
        raise ExpressiveError(
            f"opset {opset} is older than {OLDEST_OPSET}. Run onnx.version_converter on it."
        )
    return Source(proto, folder, entry, nodes, name, scores, left_off)


def _attempts(declared: Shape, request: Request) -> Iterator[Attempt]:
    """The ways to read an input of this shape. The first axis is the batch, unless that fails."""
    ways = [(declared[0] or 1, declared[1:])] if len(declared) > 1 else [(1, ())] * (not declared)
    ways += [(0, declared)] * (len(declared) == 1 or (0 < len(declared) < 4 and declared[0] > 1))
    if request.input_shape:
        ways.sort(key=lambda way: way[1] != request.input_shape)
    for place, (batch, open_sides) in enumerate(ways):
        try:
            sides = _fixed_sides(open_sides, request)
        except ExpressiveError:
            if place == 0:
                raise
            continue
        shape = request.input_shape
        patches = request.patches or (shape[1:] if shape and shape != sides else None)
        if patches and prod(sides) % prod(patches) == 0:
            yield from (Attempt(layout, batch) for layout in layouts(sides, patches))
        # Patches that are not the model's change the network afterwards, as any key does.
        if len(sides) <= 3 or not patches:
            yield from (Attempt(layout, batch) for layout in layouts(sides))


def _fixed_sides(declared: Shape, request: Request) -> Shape:
    """The sides of one input. The user supplies those that the model leaves open."""
    shape, patches = request.input_shape, request.patches or ()
    options = [shape] if shape else [(*declared[:1], *patches), (*patches, *declared[-1:]), patches]
    fitting = (
        tuple(side or other for side, other in zip(declared, option))
        for option in options
        if len(option) == len(declared)
    )
    sides = next((each for each in (declared or shape or (0,), *fitting) if each and all(each)), None)
    if sides is None:
        raise ExpressiveError(
            "the input has no fixed size after its batch axis. Give one, such as --patches 28x28, "
            "or input_shape=(1, 28, 28) from Python."
        )
    if prod(sides) > _MOST_INPUTS:
        raise ExpressiveError(f"the input {quoted(sides)} has more than {_MOST_INPUTS:,} entries.")
    if shape and shape != sides and sides != (prod(shape),):
        raise ExpressiveError(f"input_shape is {shape}, but the model takes {sides}.")
    return sides


def _first_reading(source: Source, request: Request, module: Traced | None) -> Model:
    """Try each layout. If none works, report the fault of the one that got furthest."""
    attempts, faults = list(_attempts(onnx_file.declared_sides(source.entry), request)), []
    if prod(shape := attempts[0].layout.shape) > MAX_PATCHES:
        raise ExpressiveError(f"the input's positions {list(shape)} are past the limit of {MAX_PATCHES:,}.")
    roles = module.roles if module else file_roles(source.proto, source.constants())
    for layout, batch in attempts:
        walk = source.start(roles, layout, batch)
        try:
            drafts = onnx_graph.walk_nodes(walk, source.nodes, source.scores)
            differences = Differences(roles, walk, drafts, partial(source.reread, roles, walk))
            tables = differences.tables
            model = _model(source, roles, walk, differences, settled=layout.shape == request.patches)
            original = source.original(batch)
            if module:
                original = agreement.Original("PyTorch", module.run, source.dtype, source.left_off)
            if not source.has_weights:
                return model.noting("Without its data files, the reading was not compared with the model.")
            with explained():
                return model.noting(agreement.compare(tables.network(), tables.matrices(), layout, original))
        except ExpressiveError as fault:
            faults.append(((walk.steps, not isinstance(fault, Scrambled)), fault))
            # A flat input shows its layout only when an operator slides over it.
            if (seen := walk.slides_over) and prod(seen) == prod(layout.sides) and 1 < len(seen) <= 3:
                found = (
                    Attempt(Layout(layout.sides, seen[0], seen[1:], last), batch) for last in (False, True)
                )
                attempts += [each for each in found if each not in attempts]
    raise max(faults, key=lambda pair: pair[0])[1]


def _model(source: Source, roles: Roles, walk: Walk, differences: Differences, settled: bool) -> Model:
    tables = differences.tables
    if not roles.is_marked:
        walk.note(_UNMARKED)

    def weights(net: Network, blank: bool) -> Weights:
        with explained(), np.errstate(all="ignore"):
            *layers, [output] = (list(make()) for make in tables.matrices(blank))
            return read_weights({"layers": layers, "output": output}, build(net))

    def reading(blank: bool) -> Model:
        net, enclosure = tables.network(blank), differences.enclosure(blank)
        operators = [draft.operators for draft in (*tables.hidden, tables.output)]
        return Model(
            network=net,
            input_shape=(walk.layout.channels, *walk.layout.shape),
            sources=((),) * (len(net.layers) + 1 - len(operators)) + tuple(operators),
            left_off=source.left_off,
            larger=differences.larger,
            smaller=differences.smaller,
            enclosure=enclosure,
            guessed=None if settled else doubt(walk.layout, walk.uses_layout),
            output=source.output,
            notes=tuple(walk.notes),
            load=partial(weights, net, blank),
            one_score=None if enclosure else lambda output: tables.one_score(output).network(blank),
        )

    literal = reading(blank=False)
    if walk.layout.channels > 1:
        return literal
    # One template would leave a single input to ask about.
    note = "The input has one channel, so the two templates are the values 0 and 1."
    return replace(reading(blank=True), literal=literal, notes=(note, *walk.notes))
