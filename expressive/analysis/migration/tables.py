"""What the migrations work on."""

from collections.abc import Callable
from typing import Any

# An object of an old certificate. It may hold anything, and whatever does not fit makes it malformed.
Table = dict[str, Any]

# From a network's keys and an item of its evidence, to the items that take its place.
Rewrite = Callable[[Table, Table], list[Table]]
