"""Questions that start from a given tensor."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from expressive.api.inputs import graph_of
from expressive.checker.graph.graph import Graph
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.network import network_of, overridden
from expressive.inputs.partition import read_rows
from expressive.inputs.tensor import check_buildable, read_tensor
from expressive.search.bounds import Effort

if TYPE_CHECKING:
    from expressive.analysis.tensor_rank import TensorRank


def tensor_rank(net: Any, keys: Mapping[str, Any], tensor: Any, rows: Any, limits: Effort) -> "TensorRank":
    """`rank` for a tensor. Of the network, only the sizes matter."""
    from expressive.analysis import tensor_rank as ranking

    if unused := [key for key in normalize_keys(keys) if key not in ("patches", "templates")]:
        raise ExpressiveError(f"a tensor's rank does not depend on a network. Leave out {unused[0]}.")
    graph, entries = graph_and_tensor(net, keys, tensor, check_buildable, pooling="product")
    return ranking.tensor_rank(network_of(graph), entries, read_rows(network_of(graph), rows), limits)


def graph_and_tensor(
    net: Any, keys: Mapping[str, Any], tensor: Any, check_size: Callable[[int, int], None], **defaults: Any
) -> tuple[Graph, NDArray[Any]]:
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
