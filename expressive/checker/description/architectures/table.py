"""Which architecture a description names."""

from collections.abc import Mapping

from ...errors import ExpressiveError, at, unknown
from ..architecture import Architecture
from .attention import Attention
from .cells import Elman, GatedRecurrentUnit, LongShortTermMemory, StateSpace
from .convolutional import Convolutional
from .layer_list import LayerList
from .message_passing import MessagePassing
from .mixed_trees import MixedTrees
from .recurrent import Recurrent
from .tree import OneTree

KINDS: dict[str, type[Architecture]] = {
    "conv": Convolutional,
    "rnn": Recurrent,
    "attention": Attention,
    "gnn": MessagePassing,
}
CELLS: dict[str, type[Architecture]] = {
    "pooled": Recurrent,
    "elman": Elman,
    "gru": GatedRecurrentUnit,
    "lstm": LongShortTermMemory,
    "ssm": StateSpace,
}


def architecture_of(given: Mapping[str, object]) -> type[Architecture]:
    """By its `kind`. A convolutional network may also spell out its wiring, in one of three ways."""
    kind = str(given.get("kind", "conv"))
    if kind not in KINDS:
        with at("kind"):
            if kind in CELLS:
                raise ExpressiveError(f"{kind} is a cell of the kind rnn. Give cell {kind} in its place.")
            raise unknown("kind", kind, KINDS)
    if kind == "rnn":
        return CELLS[str(given.get("cell", "pooled"))]
    if kind == "conv":
        if "layer" in given:
            return LayerList
        if "trees" in given:
            return MixedTrees
        if "tree" in given or given.get("geometry") == "recurrent":
            return OneTree
    return KINDS[kind]
