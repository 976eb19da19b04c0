"""Recurrent networks whose cell is a layer list under a name. Each hidden layer is one copy of that list.

The Elman, GRU and LSTM cells are those of PyTorch. Their state is zero before the first step. In a weights
file, a layer has an entry for each table that has weights, in the order below.
"""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

from ...operators.operator import POOLINGS, Operator, activation
from ...wiring.builder import Builder
from ...wiring.nodes import Node
from ..architecture import Stretch
from ..layers import Layer
from .layer_list import LayerList, check_loop_steps
from .layer_list.wiring import Wiring
from .stacked import Stacked

Table = dict[str, object]


def _matrix(name: str, source: str) -> Table:
    return {"name": name, "from": [source]}


def _unary(name: str, source: str, activation: str) -> Table:
    return {"name": name, "from": [source], "kernel": "none", "activation": activation}


def _sum(name: str, *sources: str, activation: str = "linear") -> Table:
    return {"name": name, "from": sources, "join": "sum", "kernel": "none", "activation": activation}


def _product(name: str, *sources: str) -> Table:
    return {"name": name, "from": sources, "join": "product", "kernel": "none"}


class Cell(Stacked):
    """A layer's `activation` and `pooling` are the cell's chief operators, which its shallow rival takes."""

    reads: ClassVar[tuple[str, ...]] = ("cell", "layers", "channels", "bias")
    needs = ("patches", "templates", "channels")

    @abstractmethod
    def cell_tables(self, layer: Layer) -> list[Table]:
        """One layer. The last table is what it passes on."""

    def layer(self, index: int) -> Layer:
        keys = self.layer_keys(index)
        return Layer(keys.activation, POOLINGS["product"], keys.bias)

    def check_layers(self) -> None:
        self.check_sequence()
        check_loop_steps(sum(cell.loop_steps for cell in self.cells))

    @cached_property
    def cells(self) -> list[LayerList]:
        """Each layer as a list whose patches are the positions of the layer below."""
        common = {"patches": self.size, "shared": self.keys.shared, "activation": activation("linear")}
        return [
            LayerList(
                common
                | {"templates": below, "channels": own, "bias": layer.bias, "layer": self.cell_tables(layer)}
            )
            for layer, below, own in zip(self.layers, (self.keys.templates, *self.channels), self.channels)
        ]

    def growth(self) -> Stretch:
        return Stretch("steps")

    def wire(self, builder: Builder) -> Node:
        below: Node = builder.input
        for layer, cell in enumerate(self.cells):
            below = Wiring(builder, cell.tables, below, layer).wire(cell.links.loops, "square")
        return below

    @cached_property
    def default_activation(self) -> Operator:
        return activation("tanh")


class Elman(Cell):
    """h[t] = σ(B x[t] + A h[t−1])."""

    title = "an Elman network"
    reads = (*Cell.reads, "activation")

    def layer(self, index: int) -> Layer:
        keys = self.layer_keys(index)
        return Layer(keys.activation, POOLINGS["sum"], keys.bias)

    def cell_tables(self, layer: Layer) -> list[Table]:
        return [
            _matrix("B", "input"),
            _matrix("A", "h[-1]"),
            _sum("h", "B", "A", activation=layer.activation.name),
        ]


class GatedRecurrentUnit(Cell):
    """The gates r and z reset and keep the state: h[t] = (1 − z) ⊙ n + z ⊙ h[t−1]."""

    title = "a GRU"

    def cell_tables(self, layer: Layer) -> list[Table]:
        return [
            *(_matrix(f"B{gate}", "input") for gate in "rzn"),
            *(_matrix(f"A{gate}", "h[-1]") for gate in "rzn"),
            _sum("r", "Br", "Ar", activation="sigmoid"),
            _sum("z", "Bz", "Az", activation="sigmoid"),
            _product("reset", "r", "An"),
            _sum("n", "Bn", "reset", activation="tanh"),
            _unary("rest", "z", "1 - z"),
            _product("new", "rest", "n"),
            _product("kept", "z", "h[-1]"),
            _sum("h", "new", "kept"),
        ]


class LongShortTermMemory(Cell):
    """The gates i, f and o guard a memory: c[t] = f ⊙ c[t−1] + i ⊙ g, and h[t] = o ⊙ tanh(c[t])."""

    title = "an LSTM"

    def cell_tables(self, layer: Layer) -> list[Table]:
        return [
            *(_matrix(f"B{gate}", "input") for gate in "ifgo"),
            *(_matrix(f"A{gate}", "h[-1]") for gate in "ifgo"),
            _sum("i", "Bi", "Ai", activation="sigmoid"),
            _sum("f", "Bf", "Af", activation="sigmoid"),
            _sum("g", "Bg", "Ag", activation="tanh"),
            _sum("o", "Bo", "Ao", activation="sigmoid"),
            _product("kept", "f", "c[-1]"),
            _product("new", "i", "g"),
            _sum("c", "kept", "new"),
            _unary("shown", "c", "tanh"),
            _product("h", "o", "shown"),
        ]


class StateSpace(Cell):
    """A selective layer: h[t] = (A x[t]) ⊙ h[t−1] + B x[t], which passes on (C x[t]) ⊙ h[t]."""

    title = "a state-space model"

    def cell_tables(self, layer: Layer) -> list[Table]:
        return [
            *(_matrix(name, "input") for name in "ABC"),
            _product("kept", "A", "h[-1]"),
            _sum("h", "kept", "B"),
            _product("y", "C", "h"),
        ]

    @cached_property
    def default_activation(self) -> Operator:
        return activation("linear")
