"""Every kind of statement."""

from ..proof import Statement
from .all_of import AllOf
from .all_sizes import AllSizes
from .bound import Bounded
from .depth import DepthVerdict
from .realizes import Realizes

STATEMENTS: dict[str, type[Statement]] = {
    statement.kind: statement for statement in (Bounded, Realizes, DepthVerdict, AllSizes, AllOf)
}
