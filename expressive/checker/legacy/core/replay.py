"""Looking up rules and statements. Some of them replay evidence of their own, about another network."""

from collections.abc import Callable, Sequence
from typing import Any

from .facts import Fact
from .graph import Net

Rule = Callable[[Net, Any], Sequence[Fact]]
