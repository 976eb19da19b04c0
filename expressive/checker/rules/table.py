"""Every rule that the checker trusts. proofs/README.md says what each proves."""

from ..proof import Evidence
from .activated import Activated
from .box import Box
from .closed_form import ClosedFormBound
from .counting import Counting
from .cut import Cut
from .dimension import DimensionCount
from .embed import Embed
from .family import Family
from .interaction import Interaction
from .limit import Limit
from .lookup import Lookup
from .minor import Minor
from .monomials import Monomials
from .recovery import Recovery
from .relation import ScoreRelation
from .routing import Routing
from .span import Span
from .tiles import Tiles
from .triangular import Triangular

_ALL: tuple[type[Evidence], ...] = (
    # Ranks and dimensions from below.
    Minor,
    Routing,
    Triangular,
    Tiles,
    ClosedFormBound,
    # The same from above.
    Span,
    Cut,
    Counting,
    Monomials,
    DimensionCount,
    # For and against universality.
    Lookup,
    Recovery,
    ScoreRelation,
    Interaction,
    # Depth efficiency.
    Family,
    Box,
    # Facts that carry over from another network.
    Embed,
    Limit,
    Activated,
)
RULES = {evidence.rule: evidence for evidence in _ALL}
