"""Several statements about one network."""

import re
from typing import Any

from ..core.facts import (
    Facts,
)
from ..core.graph import Net
from ..core.lowering import lower
from ..core.reader import items, require
from ..core.replay import confirm as confirm_part, replay


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    require(statement["parts"], "the statement is empty")
    parts = [confirm_part(net, part, facts) for part in items(statement["parts"])]
    # A part's own parts may be about another network, so they are numbered 1.1, 1.2 and so on.
    return "".join(
        f"\n{number}. " + re.sub(r"\n(?=[0-9])", f"\n{number}.", part) for number, part in enumerate(parts, 1)
    )


def confirm_one_score(net: Net, statement: Any, facts: Facts) -> str:
    """The scores differ only in their rows of the output map, so one stands for each."""
    alone = lower(net.description | {"outputs": 1})
    words = confirm_part(alone, statement["statement"], replay(alone, statement["evidence"]))
    return f"Of any one score alone: {words}"
