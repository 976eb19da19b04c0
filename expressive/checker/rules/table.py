"""Every rule that the checker trusts."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ..legacy.bridge import LEGACY_RULES
from ..proof import Evidence

# LEGACY: this becomes a plain list once every rule has moved here.
_MODULES = [
    import_module(f"{__package__}.{each.name}")
    for each in iter_modules([str(Path(__file__).parent)])
    if each.name != "table"
]
RULES: dict[str, type[Evidence]] = LEGACY_RULES | {
    each.rule: each
    for module in _MODULES
    for each in vars(module).values()
    if isinstance(each, type) and issubclass(each, Evidence) and "rule" in vars(each)
}
