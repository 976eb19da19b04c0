"""What every public function does with its arguments."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

from expressive.analysis.result import Result
from expressive.api.models import is_model, model_from, told_model
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Numbers, Weights, dense
from expressive.errors import ExpressiveError, Notice, at, quoted
from expressive.inputs.files import File
from expressive.inputs.idle_keys import idle_keys
from expressive.inputs.network import Network, network_of, overridden
from expressive.inputs.tensor import read_tensor
from expressive.inputs.values import whole
from expressive.inputs.weight_files import read_weights
from expressive.interop.model import Model
from expressive.running.executor import Workers
from expressive.search.bounds import Effort

R = TypeVar("R", bound=Result)
MAX_WORKERS = 256


def network(
    source: object = None, defaults: Mapping[str, object] | None = None, /, **keys: object
) -> Network:
    """A network from a `Network`, a mapping, a file, a model, or keys alone. Keys override the source."""
    keys = {key: value for key, value in keys.items() if value is not None}
    if is_model(source):
        return _exact_network(told_model(source, keys))
    if isinstance(source, Network):
        if not keys:
            return source
        net = source.replace(**keys)
    elif isinstance(source, str | os.PathLike):
        net = Network.load(source, defaults, **keys)
    elif source is None or isinstance(source, Mapping):
        net = Network(**overridden(overridden(defaults or {}, source or {}), keys))
    else:
        raise ExpressiveError(f"expected a Network, a mapping, a file or a model, found {quoted(source)}.")
    for sentence in idle_keys(net, filled_in=(defaults or {}).keys() - keys.keys()):
        warnings.warn(sentence, Notice, stacklevel=2)
    return net


def _exact_network(model: Model) -> Network:
    model.require_exact()
    return model.network


def on_grid(source: object, keys: Mapping[str, object]) -> tuple[bool, object, Mapping[str, object]]:
    """Whether the inputs are real, then a source and keys for the same network on the grid of templates."""
    if is_model(source):
        rest = {key: value for key, value in keys.items() if key != "inputs"}
        return keys.get("inputs") is not None and model_from(source, keys).network.real, source, rest
    net = network(source, **keys)
    return net.real, net.on_grid(), {}


def graph_of(source: object, keys: Mapping[str, object]) -> Graph:
    """The graph of one score. Every output has the same architecture, so one stands for all."""
    return build(network(source, **keys).one_score())


def network_up_to_factor(
    source: object,
    keys: Mapping[str, object],
    output: object = 0,
    defaults: Mapping[str, object] | None = None,
) -> tuple[Network, bool]:
    """The network, and whether it gives just one score of a model, times a factor that the model lacks."""
    if not is_model(source):
        return network(source, defaults, **keys), False
    return scored_network(told_model(source, keys), output)


def scored_network(model: Model, output: object = 0) -> tuple[Network, bool]:
    """The same for a model that has been read."""
    if not (model.larger and model.one_score):
        return _exact_network(model), False
    row = output_row(model.network, output)
    name, inputs = f"A multiple of the model's score {row}", "real" if model.network.real else None
    return model.one_score(row).replace(name=name, inputs=inputs), True


def output_row(net: Network, output: object) -> int:
    with at("output"):
        return whole(output, 0, net.outputs - 1)


def with_weights(
    source: object,
    weights: object,
    keys: Mapping[str, object],
    literal: bool = False,
    any_inputs: bool = True,
) -> tuple[Graph, Weights]:
    """A network with all its outputs, and the weights given, or else a model's own.

    Unless the question suits `any_inputs`, real ones are refused.
    """
    if weights is None and is_model(source):
        model = told_model(source, keys, literal)
        return build(model.network), model.weights
    net = told_model(source, keys).network if is_model(source) else network(source, **keys)
    graph = build(net.on_grid() if any_inputs else net)
    if weights is None:
        raise ExpressiveError("this needs weights. Give --weights FILE, or a model, which has its own.")
    given = model_from(weights, {}).weights if is_model(weights) else weights
    return graph, read_weights(given, graph)


def weighted(
    source: object, keys: Mapping[str, object], weights: object, output: object = 0, own: bool = False
) -> tuple[Graph, Weights | None]:
    """The graph and the weights, if there are any, of one of the network's outputs.

    With `own`, a model that is given no weights brings its own.
    """
    if weights is None and not (own and is_model(source)):
        net, scaled = network_up_to_factor(source, keys, output)
        return build(net if scaled else net.one_score(output_row(net, output))), None
    graph, read = with_weights(source, weights, keys, any_inputs=False)
    net, row = network_of(graph), output_row(network_of(graph), output)
    if net.outputs > 1:
        read = Weights((*read.matrices[:-1], (dense(read.at(-1, 0))[row : row + 1],)), read.F)
    return build(net.one_score(row)), read


effort = Effort.read


def workers_of(count: object, scheduler: str | None) -> Workers:
    if count is not None and scheduler is not None:
        raise ExpressiveError("a cluster has workers of its own. Leave out workers, or the scheduler.")
    with at("workers"):
        return Workers(None if count is None else whole(count, 1, MAX_WORKERS), scheduler)


def certified(result: R, certificate: File | None) -> R:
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
    if net is None or type(net) is dict:
        given = overridden(net or {}, {key: value for key, value in keys.items() if value is not None})
        if not {"patches", "templates"} <= set(given):
            tensor = read_tensor(tensor)
            defaults |= {"patches": tensor.ndim, "templates": len(tensor)}
        net, keys = {"channels": 1} | defaults | given, {}
    graph = graph_of(net, keys)
    check_size(graph.size, graph.net.templates)
    return graph, read_tensor(tensor, graph.size, graph.net.templates)
