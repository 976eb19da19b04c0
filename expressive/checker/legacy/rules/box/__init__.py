"""What holds at every point of a box of weights, whose intervals settle each comparison. See proofs/box.md.

A box of the shape "listed" is run weight by weight. The other shapes are regular, and are read at any size.
"""

from collections.abc import Sequence
from typing import Any

from ...core.facts import Fact
from ...core.graph import Net
from . import ranks, shallow


def replay(net: Net, evidence: Any) -> Sequence[Fact]:
    return ranks.replay(net, evidence) if evidence["shape"] == "listed" else shallow.replay(net, evidence)
