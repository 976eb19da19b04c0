"""Weights that give a chosen grid tensor. On a chain, a construction returns a `Blueprint`, or None."""
