"""Searches for bounds on the rank of a matricization."""
