"""Every rule that the checker trusts. proofs/README.md says what each proves."""

from ..proof import Evidence
from .activated import Activated
from .box import Box
from .closed_form import ClosedFormBound
from .collision import Collision
from .counting import Counting
from .cut import Cut
from .dimension import DimensionCount
from .embed import Embed
from .family import Family
from .interaction import Interaction
from .kronecker import Kronecker
from .limit import Limit
from .lookup import Lookup
from .minor import Minor
from .monomials import Monomials
from .recovery import Recovery
from .routing import Routing
from .span import Span
from .triangular import Triangular

_ALL: tuple[type[Evidence], ...] = (
    # Ranks and dimensions from below.
    Minor,
    Routing,
    Triangular,
    Kronecker,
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
    Collision,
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
