"""Arithmetics and exact matrix rank. Nothing here knows of networks."""

from expressive.numerics.modular import matmul_mod, pivots_mod, rank_mod

__all__ = ["matmul_mod", "pivots_mod", "rank_mod"]
