"""Exact, certified answers about what neural architectures can express."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names are imported on first use, so that the checker and each command load only what they need.
_HOMES = {
    "errors": ["ExpressiveError", "MachineError"],
    "inputs.network": ["Network"],
    "checker.graph.weights": ["Weights"],
    "api.overview": ["analyze", "compare"],
    "api.ranks": ["check", "rank"],
    "api.symbolic": ["decompose", "operator"],
    "api.universal": ["realize", "universality", "widths"],
    "api.depth": ["counterexample", "depth_efficiency"],
    "api.measures": ["dimension", "spectrum", "survey"],
    "api.allocation": ["allocate"],
    "api.claims": ["verify"],
    "api.contains": ["contains"],
    "api.formulas": ["formula"],
    "api.models": ["read_model"],
    "api.export": ["to_onnx", "to_torch"],
    "api.visual": ["explore", "plot"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:
    from expressive.api.allocation import allocate as allocate
    from expressive.api.claims import verify as verify
    from expressive.api.contains import contains as contains
    from expressive.api.depth import counterexample as counterexample, depth_efficiency as depth_efficiency
    from expressive.api.export import to_onnx as to_onnx, to_torch as to_torch
    from expressive.api.formulas import formula as formula
    from expressive.api.measures import dimension as dimension, spectrum as spectrum, survey as survey
    from expressive.api.models import read_model as read_model
    from expressive.api.overview import analyze as analyze, compare as compare
    from expressive.api.ranks import check as check, rank as rank
    from expressive.api.symbolic import decompose as decompose, operator as operator
    from expressive.api.universal import realize as realize, universality as universality, widths as widths
    from expressive.api.visual import explore as explore, plot as plot
    from expressive.checker.graph.weights import Weights as Weights
    from expressive.errors import ExpressiveError as ExpressiveError, MachineError as MachineError
    from expressive.inputs.network import Network as Network
else:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"expressive.{home}"), name)
        raise AttributeError(f"module 'expressive' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
