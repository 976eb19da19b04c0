"""What every public function does with its arguments."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from expressive.analysis.result import Result
from expressive.api.models import is_model, model_from, told_model
from expressive.api.question import being_asked
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Numbers, Weights, dense
from expressive.errors import ExpressiveError, Notice, at, quoted
from expressive.inputs.files import File
from expressive.inputs.idle_keys import idle_keys
from expressive.inputs.network import Network, network_of, overridden
from expressive.inputs.tensor import read_tensor
from expressive.inputs.values import whole
from expressive.inputs.weight_bits import require_short, require_supported
from expressive.inputs.weight_files import read_weights
from expressive.interop.model import Model
from expressive.running.executor import Workers

Answer = TypeVar("Answer", bound=Result)
MAX_WORKERS = 256


def read_network(
    source: object, keys: Mapping[str, object], defaults: Mapping[str, object] | None = None
) -> Network:
    """A network from a `Network`, a mapping, a file, a model, or keys alone. Keys override the source."""
    keys = {key: value for key, value in keys.items() if value is not None}
    if is_model(source):
        return _exact_network(told_model(source, keys))
    if isinstance(source, Network):
        net = source.replace(**keys) if keys else source
    elif isinstance(source, str | os.PathLike):
        net = Network.load(source, defaults, **keys)
    elif source is None or isinstance(source, Mapping):
        net = Network(**overridden(overridden(defaults or {}, source or {}), keys))
    else:
        raise ExpressiveError(f"expected a Network, a mapping, a file or a model, found {quoted(source)}.")
    require_supported(being_asked.get(), net)
    if net is source:
        return net
    for sentence in idle_keys(net, filled_in=(defaults or {}).keys() - keys.keys()):
        warnings.warn(sentence, Notice, stacklevel=2)
    return net


def _exact_network(model: Model) -> Network:
    model.require_exact()
    return model.network


class OnGrid(NamedTuple):
    """Whether the inputs were said to be `real`, and a source and keys for the network on the grid."""

    real: bool
    source: object
    keys: Mapping[str, object]


def on_grid(source: object, keys: Mapping[str, object]) -> OnGrid:
    if is_model(source):
        real = keys.get("inputs") is not None and model_from(source, keys).network.real
        return OnGrid(real, source, {key: value for key, value in keys.items() if key != "inputs"})
    net = read_network(source, keys)
    return OnGrid(net.real, net.on_grid(), {})


def graph_of(source: object, keys: Mapping[str, object]) -> Graph:
    """The graph of one score. Every output has the same architecture, so one stands for all."""
    return build(read_network(source, keys).one_score())


def model_network(model: Model, output: object = 0) -> tuple[Network, bool]:
    """A model's network, and whether that is so only up to a factor.

    It is then the network of this one output, whose score is the model's times a weight that the model lacks.
    """
    if not (model.larger and model.one_score):
        return _exact_network(model), False
    row = output_row(model.network, output)
    name = f"A multiple of the model's score {row}"
    return model.one_score(row).replace(name=name, inputs="real" if model.network.real else None), True


def output_row(net: Network, output: object) -> int:
    return read_whole("output", output, 0, net.outputs - 1)


def graph_and_weights(
    source: object,
    keys: Mapping[str, object],
    weights: object,
    literal: bool = False,
    allow_real: bool = True,
) -> tuple[Graph, Weights]:
    """A network with all its outputs, and the weights given, or else a model's own.

    `literal` prefers a model's `literal` reading. `allow_real` reads a network of real inputs as on the grid.
    """
    if weights is None and is_model(source):
        model = told_model(source, keys, literal, own_weights=True)
        graph = build(model.network)
        require_short(graph, model.weights)
        return graph, model.weights
    net = told_model(source, keys).network if is_model(source) else read_network(source, keys)
    graph = build(net.on_grid() if allow_real else net)
    if weights is None:
        raise ExpressiveError("this needs weights. Give --weights FILE, or a model, which has its own.")
    given = model_from(weights, {}).weights if is_model(weights) else weights
    read = read_weights(given, graph)
    require_short(graph, read)
    return graph, read


def one_output(graph: Graph, weights: Weights, output: object) -> tuple[Graph, Weights]:
    """The graph and the weights that compute this output alone."""
    net = network_of(graph)
    row = output_row(net, output)
    if net.outputs > 1:
        output_map = dense(weights.at(-1, 0))[row : row + 1]
        weights = Weights((*weights.matrices[:-1], (output_map,)), weights.F)
    return build(net.one_score(row)), weights


def score_and_weights(
    source: object, keys: Mapping[str, object], weights: object, output: object = 0, own_weights: bool = False
) -> tuple[Graph, Weights | None]:
    """The graph of one output, and its weights if there are any: those given, or a model's `own_weights`."""
    if weights is not None or (own_weights and is_model(source)):
        return one_output(*graph_and_weights(source, keys, weights, allow_real=False), output)
    if is_model(source):
        net, up_to_factor = model_network(told_model(source, keys), output)
        if up_to_factor:
            return build(net), None
    else:
        net = read_network(source, keys)
    return build(net.one_score(output_row(net, output))), None


def read_whole(argument: str, value: object, least: int, most: int) -> int:
    with at(argument):
        return whole(value, least, most)


def read_workers(count: object, scheduler: str | None) -> Workers:
    if count is not None and scheduler is not None:
        raise ExpressiveError("a cluster has workers of its own. Leave out workers, or the scheduler.")
    return Workers(None if count is None else read_whole("workers", count, 1, MAX_WORKERS), scheduler)


def certified(result: Answer, certificate: File | None) -> Answer:
    """The result, after saving its certificate where a path is given."""
    if certificate is not None:
        result.certificate(certificate)
    return result


def graph_and_tensor(
    net: object,
    keys: Mapping[str, object],
    tensor: object,
    check_size: Callable[[int, int], None],
    **defaults: object,
) -> tuple[Graph, Numbers]:
    """The graph and the tensor. Keys that the tensor settles, or that do not matter, may be left out."""
    if tensor is None:
        raise ExpressiveError("give a tensor: a JSON or .npy file, or a function such as parity.")
    if net is None or type(net) is dict:  # A `Network` is a mapping too, but lacks no key.
        given = overridden(net or {}, {key: value for key, value in keys.items() if value is not None})
        if not {"patches", "templates"} <= set(given):
            tensor = read_tensor(tensor)
            defaults |= {"patches": tensor.ndim, "templates": len(tensor)}
        net, keys = {"channels": 1} | defaults | given, {}
    graph = graph_of(net, keys)
    check_size(graph.size, graph.net.templates)
    return graph, read_tensor(tensor, graph.size, graph.net.templates)
