"""Exact matrix rank and products modulo a prime. Nothing here knows of networks."""

from expressive.checker.arithmetic.residues import matmul_mod
from expressive.numerics.modular import pivots_mod, rank_mod

__all__ = ["matmul_mod", "pivots_mod", "rank_mod"]
