"""Where to draw the vertices of a graph network's graph."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from expressive.checker.description.architectures.message_passing import MessagePassing
from expressive.inputs.network import Network

_MOST_SPRINGS = 300  # Springs take quadratic time.
_LANDMARKS = 20


class Drawing(NamedTuple):
    """A place in the unit square for each vertex, and the edges."""

    places: list[list[float]]
    links: list[list[int]]


@lru_cache(2)
def drawing_of(net: Network) -> Drawing | None:
    """None unless the patches are the vertices of a graph.

    Vertices are placed by their distances to a few landmarks. In a small graph, springs then even them out.
    """
    if not isinstance(net.architecture, MessagePassing):
        return None
    links = net.architecture.edges.tolist()
    import networkx as nx
    from scipy.sparse.csgraph import shortest_path

    graph = nx.empty_graph(net.size)
    graph.add_edges_from(links)
    landmarks = np.linspace(0, net.size - 1, _LANDMARKS, dtype=int)
    distances = shortest_path(nx.to_scipy_sparse_array(graph), unweighted=True, indices=landmarks)
    distances = np.minimum(distances, distances[np.isfinite(distances)].max() + 1)
    directions = np.linalg.svd(distances - distances.mean(axis=1, keepdims=True), full_matrices=False)[2]
    # Vertices at equal distances would coincide.
    places = _in_unit_square(directions[[0, min(1, net.size - 1)]].T)
    places += np.random.default_rng(0).normal(0, 0.005, places.shape)
    if net.size <= _MOST_SPRINGS:
        places = np.array(
            list(nx.spring_layout(graph, pos=dict(enumerate(places)), iterations=200, seed=0).values())
        )
    return Drawing(_in_unit_square(places).round(4).tolist(), links)


def _in_unit_square(places: np.ndarray) -> np.ndarray:
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9))
