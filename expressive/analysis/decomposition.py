"""Which tensor decomposition is this network?"""

from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx
import numpy as np

from expressive.analysis.result import Result
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.matrices import matricize
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, is_circuit
from expressive.checker.wiring.nodes import PADDING
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import read_rows
from expressive.inputs.tensor import check_buildable
from expressive.inputs.values import listed, whole
from expressive.inputs.weight_files import read_weights
from expressive.symbolic import kind_formulas, named_weights, node_formulas, symbolic


@dataclass(frozen=True)
class Decomposition(Result):
    """The formulas as `text` and `latex`. `tree[k]` lists the nodes that node N + k pools.

    Methods that take weights fall back on those given to `decompose`, and then on named symbols.
    """

    network: Network
    form: str
    parameters: int
    tree: list[list[int]]
    text: str
    latex: str
    expression: str | None
    formulas: tuple[symbolic.Formula, ...] = field(repr=False)
    graph: Graph = field(repr=False, compare=False)
    weights: Weights | None = field(repr=False)

    @property
    def g(self) -> Any:
        """The activation-pooling operator of the first layer, as a SymPy `Lambda`."""
        if not isinstance(self.graph, Chain):
            raise ExpressiveError("only a chain of layers has one operator g. Read its formulas instead.")
        return symbolic.activation_pooling(self.graph.layers[0][1])

    @property
    def symbols(self) -> Weights:
        """The named weights: `symbols.at(layer, position)` is a matrix of SymPy symbols."""
        return named_weights.named_weights(self.graph)

    def to_networkx(self, layers: bool = False) -> nx.DiGraph:
        """A vertex for each patch and pooled position of a chain. Edges point to the root.

        With `layers`, and for any other network, a vertex is a layer-sized node of the graph.
        """
        return (
            _chain_digraph(self.graph)
            if isinstance(self.graph, Chain) and not layers
            else _node_digraph(self.graph)
        )

    def entry(self, templates: Any) -> Any:
        """The score of one input, a template for each patch, as an expression in the named weights."""
        with at("entry"):
            given = listed(templates) or [templates]
            if len(given) != self.graph.size:
                raise ExpressiveError(f"give one template for each of the {self.graph.size} patches.")
            return named_weights.entries(
                self.graph, [whole(d, 0, self.network.templates - 1) for d in given]
            )[()]

    def score(self) -> Any:
        """h(x_0, ..., x_N-1), in the named weights and the representation functions f_d."""
        return named_weights.score_function(self.graph)

    def grid_tensor(self, weights: Any = None) -> Array:
        """The exact score of every input, with one axis for each patch."""
        return self._tensor(self._weights(weights))

    def matricization(self, rows: Any = "even-odd", weights: Any = None) -> Array:
        return matricize(self.grid_tensor(weights), read_rows(self.network, rows))

    def coefficient_tensor(self, weights: Any = None) -> Array:
        """The coefficient of each product f_d0(x_0) ... f_dN-1(x_N-1) in the score."""
        if not is_circuit(self.graph):
            raise ExpressiveError("only linear product pooling over a tree has a coefficient tensor.")
        given = self._weights(weights)
        return self._tensor(None if given is None else replace(given, F=None))

    def _weights(self, given: Any) -> Weights | None:
        return self.weights if given is None else read_weights(given, self.graph)

    def _tensor(self, weights: Weights | None) -> Array:
        check_buildable(self.graph.size, self.network.templates)
        if weights is not None:
            return np.array(grid_tensor(self.graph, weights))
        return np.array(
            named_weights.entries(
                self.graph, np.indices((self.network.templates,) * self.graph.size, sparse=True)
            )
        )

    def _repr_html_(self) -> str:
        return "".join(formula.mathml for formula in self.formulas)


def decompose(graph: Graph, weights: Weights | None = None) -> Decomposition:
    if isinstance(graph, Chain):
        formulas = (*symbolic.operator_formulas(graph), *symbolic.layer_formulas(graph))
    elif kind_formulas.form_of(graph.net):
        formulas = tuple(kind_formulas.kind_formulas(graph))
    else:
        formulas = tuple(node_formulas.graph_formulas(graph))
    lines = " \\\\\n".join(formula.latex.replace(" = ", " &= ", 1) for formula in formulas)
    return Decomposition(
        network=network_of(graph),
        form=_form(graph),
        parameters=(build(network_of(graph).score.of) if graph.net.score else graph).parameters,  # type: ignore[attr-defined, union-attr]
        tree=graph.children[graph.size :] if isinstance(graph, Chain) else [],
        text="\n".join(formula.text for formula in formulas),
        latex=f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}",
        expression=None,
        formulas=formulas,
        graph=graph,
        weights=weights,
    )


def _form(graph: Graph) -> str:
    if not isinstance(graph, Chain) or not symbolic.has_tensor_form(graph):
        return kind_formulas.form_of(graph.net) or "layer-by-layer evaluation"
    chain = graph.net.geometry == "recurrent"
    name = "CP" if len(graph.layers) == 1 else "tensor train" if chain else "Hierarchical Tucker"
    return f"{'' if is_circuit(graph) else 'generalized '}{name} decomposition"


def _chain_digraph(chain: Chain) -> nx.DiGraph:
    """A vertex for each patch and pooled position, with edges from children to parents."""
    import networkx as nx

    digraph = nx.DiGraph()
    for node, (layer, width) in enumerate(zip(chain.node_layers.tolist(), chain.widths.tolist())):
        digraph.add_node(node, layer=layer, channels=width)
        digraph.add_edges_from((child, node) for child in chain.children[node])
    return digraph


def _node_digraph(graph: Graph) -> Any:
    """The places in `nodes` as a networkx graph, with an edge from each node to those that read it."""
    import networkx as nx

    digraph = nx.DiGraph()
    for place, node in enumerate(graph.nodes):
        digraph.add_node(place, node=node)
        sources = set(graph.owners[node.reads[node.reads != PADDING]].tolist())
        digraph.add_edges_from((source, place) for source in sorted(sources))
    return digraph
