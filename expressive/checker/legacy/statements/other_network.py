"""A statement about a second network, with its own evidence."""

from typing import Any

from ..core.facts import Facts
from ..core.graph import Net
from ..core.lowering import lower
from ..core.replay import confirm as confirm_there, replay


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    other = lower(statement["network"])
    words = confirm_there(other, statement["statement"], replay(other, statement["evidence"]))
    return f"For another network, with {other.words}: {words}"
