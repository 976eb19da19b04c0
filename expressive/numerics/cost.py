"""What running a network costs, so that work which would take hours is never started."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from math import log2

from expressive.checker.arithmetic.forward import NODE_ENTRIES
from expressive.checker.counts import input_count
from expressive.checker.errors import TooLarge
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.meter import Meter, metered
from expressive.checker.operators.terms import degree
from expressive.errors import ExpressiveError

EXACT_STEPS = 10**8  # Of the checker's meter, for one pass on exact numbers.
_MOST_PRODUCTS, _MOST_EXACT_PRODUCTS = 2**27, 2**22
_MOST_VISITS = 2**17  # Sites and wires, over all the passes of a submatrix: a second or two.
_MOST_DOUBLINGS = 5  # Of a number's length, by activations such as z*z.


class TooCostly(ExpressiveError):
    """Exact numbers would take too long. Residues may still serve."""

    def __init__(self, message: str = "these weights make exact numbers that are too large.") -> None:
        super().__init__(message)


@contextmanager
def within(steps: int) -> Iterator[Meter]:
    """Raise TooCostly before the checker's code would spend more than so many steps inside the block."""
    meter = Meter(steps)
    try:
        with metered(meter):
            yield meter
    except TooLarge:
        raise TooCostly from None


def exact_work() -> AbstractContextManager[Meter]:
    return within(EXACT_STEPS)


def work_scale(max_side: int) -> float:
    """A side above the default also buys more of all other work."""
    return max(1, max_side / 4096) ** 2


def mixed_values(graph: Graph) -> int:
    """The channels that the linear maps make, for one input."""
    return sum(node.size * node.channels for node in graph.linears)


def entries_in_a_pass(graph: Graph) -> int:
    """How many scores one pass up the graph has room for, at least."""
    return NODE_ENTRIES // max(max(node.size * node.channels, *node.inputs) for node in graph.linears)


def entries_in_few_passes(graph: Graph) -> int:
    """Each pass takes time at every site and every wire, however few scores it makes."""
    return max(1, _MOST_VISITS // (graph.sites + graph.wires)) * entries_in_a_pass(graph)


def longest_path(graph: Graph) -> int:
    """About how many matrices lie between a patch and the score. A recurrence has one at every step."""
    return min(len(graph.linears), graph.size + len(graph.slots))


def is_runnable(graph: Graph, max_side: int) -> bool:
    """Whether there is time for all the matrices, and memory for the largest."""
    largest = max(slot.channels * max(slot.inputs) for slot in graph.slots)
    return max(graph.products, 8 * largest) <= _MOST_PRODUCTS * work_scale(max_side)


def suits_integers(graph: Graph) -> bool:
    """Whether exact integers are worth a try. If not, residues and floats run the network far sooner."""
    growth = sum(log2(max(degree(node.activation.term), 1)) for node in graph.maps)
    return growth <= _MOST_DOUBLINGS and graph.products <= _MOST_EXACT_PRODUCTS


def longer_side(graph: Graph, rows: Rows) -> int:
    """That count for the side of the matricization that has more patches."""
    return input_count(graph.templates, max(len(rows), graph.size - len(rows)))
