"""Two networks."""

from typing import TYPE_CHECKING, Any

from expressive.api.inputs import certified, effort, network
from expressive.api.question import Flag, Saved, Topic, question
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError, at

if TYPE_CHECKING:
    from expressive.analysis.contains import Containment


@question(
    Topic.DEPTH,
    "contains examples/deep-product.toml examples/shallow-product.toml --channels 3",
    first=Flag("A network file or a model.", metavar="A", positional=True, required=True),
    second=Flag("Another. Flags override both.", metavar="B", positional=True, required=True),
)
def contains(
    first: Any, second: Any, /, *, max_side: int = 4096, seed: int = 0, certificate: Saved = None, **keys: Any
) -> "Containment":
    """Decide whether network A, at its widths, realizes every tensor of network B.

    A proof is a map from B's weights to A's, which `apply` runs. A refutation gives weights of B that break a
    rank or a symmetry of A, or compares their dimensions.

    >>> deep = {"patches": 8, "templates": 3, "channels": 3, "pooling": "product"}
    >>> found = contains(deep, deep | {"window": "global"})
    >>> found.contains, found.efficient, contains(deep | {"shared": True}, deep).contains
    (True, True, False)
    """
    from expressive.analysis.contains import containment

    graphs = []
    for name, source in (("the first network", first), ("the second network", second)):
        with at(name):
            if source is None:
                raise ExpressiveError("it is missing.")
            graphs.append(build(network(source, **keys)))
    found = containment(graphs[0], graphs[1], effort(max_side, seed))
    return found if found.contains is None else certified(found, certificate)
