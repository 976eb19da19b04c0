"""Weights that give a chosen grid tensor. Each construction returns a `Blueprint`, or None."""
