"""The family of a network: the same layers on more and more patches. See proofs/family.md."""

from ..legacy.bridge import lowered
from ..legacy.core.chain import as_chain
from ..legacy.core.family import Stack
from .graph import Graph


def family_of(graph: Graph) -> Stack:  # LEGACY
    return Stack(as_chain(lowered(graph.net)), family=True)
