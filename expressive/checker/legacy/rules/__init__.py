"""LEGACY: every module here that has a `replay`."""

from importlib import import_module
from pkgutil import iter_modules

_MODULES = {each.name: import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)}
RULES = {name: module.replay for name, module in _MODULES.items() if hasattr(module, "replay")}
