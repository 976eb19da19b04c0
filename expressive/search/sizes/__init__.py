"""Bounds with the sizes as symbols, and the search for proofs that the checker replays for all sizes."""
