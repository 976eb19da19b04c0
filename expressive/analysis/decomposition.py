"""Which tensor decomposition is this network?"""

from dataclasses import dataclass, field, replace

import networkx as nx
import numpy as np
import sympy

from expressive.analysis.result import Result
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.matrices import matricize
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import PADDING
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import read_rows
from expressive.inputs.tensor import check_buildable
from expressive.inputs.values import listed, whole
from expressive.inputs.weight_files import read_weights
from expressive.symbolic import chains, entries, kinds, nodes
from expressive.symbolic.notation import Equation


@dataclass(frozen=True)
class Decomposition(Result):
    """The formulas as `text` and `latex`. `tree[k]` lists the nodes that node N + k pools.

    `notes` say what the symbols mean, and which formulas are left out.
    Methods that take weights fall back on those given to `decompose`, and then on named symbols.
    """

    network: Network
    form: str
    parameters: int
    tree: list[list[int]]
    text: str
    latex: str
    expression: str | None
    formulas: tuple[Equation, ...] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    graph: Graph = field(repr=False, compare=False)
    weights: Weights | None = field(repr=False)

    @property
    def g(self) -> sympy.Lambda:
        """The activation-pooling operator of the first layer, as a SymPy `Lambda`."""
        if not self.graph.is_chain:
            raise ExpressiveError("only a chain of layers has one operator g. Read its formulas instead.")
        return chains.activation_pooling(self.graph.chain[0])

    @property
    def symbols(self) -> Weights:
        """The named weights: `symbols.at(layer, position)` is a matrix of SymPy symbols."""
        return entries.named_weights(self.graph)

    def to_networkx(self, layers: bool = False) -> nx.DiGraph:
        """A vertex for each patch and pooled position of a chain. Edges point to the root.

        With `layers`, and for any other network, a vertex is a layer-sized node of the graph.
        """
        if layers or not self.graph.is_chain:
            return _node_digraph(self.graph)
        return _chain_digraph(self.graph, self.tree)

    def entry(self, templates: object) -> sympy.Expr:
        """The score of one input, a template for each patch, as an expression in the named weights."""
        with at("entry"):
            given = listed(templates) or [templates]
            if len(given) != self.graph.size:
                raise ExpressiveError(f"give one template for each of the {self.graph.size} patches.")
            inputs = [whole(template, 0, self.graph.templates - 1) for template in given]
            return entries.entries(self.graph, inputs)[()]

    def score(self) -> sympy.Expr:
        """h(x_0, ..., x_N-1), in the named weights and the representation functions f_d."""
        return entries.score_function(self.graph)

    def grid_tensor(self, weights: object = None) -> Array:
        """The exact score of every input, with one axis for each patch."""
        return self._tensor(self._weights(weights))

    def matricization(self, rows: object = "even-odd", weights: object = None) -> Array:
        """The grid tensor as a matrix, whose row is picked by the templates of these patches."""
        return matricize(self.grid_tensor(weights), read_rows(self.network, rows))

    def coefficient_tensor(self, weights: object = None) -> Array:
        """The coefficient of each product f_d0(x_0) ... f_dN-1(x_N-1) in the score."""
        if not self.graph.is_circuit:
            raise ExpressiveError("only linear product pooling over a tree has a coefficient tensor.")
        given = self._weights(weights)
        return self._tensor(None if given is None else replace(given, F=None))

    def _weights(self, given: object) -> Weights | None:
        return self.weights if given is None else read_weights(given, self.graph)

    def _tensor(self, weights: Weights | None) -> Array:
        check_buildable(self.graph.size, self.network.templates)
        if weights is not None:
            return np.array(grid_tensor(self.graph, weights))
        every_input = np.indices((self.graph.templates,) * self.graph.size, sparse=True)
        return np.array(entries.entries(self.graph, every_input))

    def _repr_html_(self) -> str:
        return "".join(formula.mathml for formula in self.formulas)


def decompose(graph: Graph, weights: Weights | None = None) -> Decomposition:
    net = network_of(graph)
    if kinds.has_equations(net):
        form, formulas, notes = kinds.write(graph)
    elif graph.is_chain:
        form, formulas, notes = chains.write(graph)
    else:
        form, formulas, notes = nodes.write(graph)
    lines = " \\\\\n".join(formula.latex.replace(" = ", " &= ", 1) for formula in formulas)
    return Decomposition(
        network=net,
        form=form,
        parameters=build(net.score.of).parameters if net.score else graph.parameters,
        tree=_flat_tree(graph) if graph.is_chain else [],
        text="\n".join(formula.text for formula in formulas),
        latex=f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}",
        expression=None,
        formulas=tuple(formulas),
        notes=tuple(notes),
        graph=graph,
        weights=weights,
    )


def _numbered_sites(graph: Graph) -> list[int]:
    """The sites of a chain that `tree` numbers: the patches, and then what each layer hands on."""
    return [*range(graph.size), *(site for layer in graph.chain for site in layer.top.sites.tolist())]


def _flat_tree(graph: Graph) -> list[list[int]]:
    numbers = {site: number for number, site in enumerate(_numbered_sites(graph))}
    tree = []
    for layer in graph.chain:
        taps = layer.linear.taps.tolist()
        for window in layer.windows:
            tree.append([numbers[site] for position in window for site in taps[position] if site != PADDING])
    return tree


def _chain_digraph(graph: Graph, tree: list[list[int]]) -> nx.DiGraph:
    digraph = nx.DiGraph()
    for number, node in enumerate(map(graph.node_at, _numbered_sites(graph))):
        digraph.add_node(number, layer=node.layer, channels=node.channels)
    for parent, children in enumerate(tree, graph.size):
        digraph.add_edges_from((child, parent) for child in children)
    return digraph


def _node_digraph(graph: Graph) -> nx.DiGraph:
    """The places in `graph.nodes`, with an edge from each node to those that read it."""
    digraph = nx.DiGraph()
    for place, node in enumerate(graph.nodes):
        digraph.add_node(place, node=node)
        sources = set(graph.owners[node.reads[node.reads != PADDING]].tolist())
        digraph.add_edges_from((source, place) for source in sorted(sources))
    return digraph
