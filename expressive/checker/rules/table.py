"""Every rule that the checker trusts."""

from ..legacy.bridge import LEGACY_RULES
from ..proof import Evidence
from .activated import Activated
from .embed import Embed
from .limit import Limit

RULES: dict[str, type[Evidence]] = LEGACY_RULES | {
    evidence.rule: evidence
    for evidence in (
        Activated,
        Embed,
        Limit,
    )
}
