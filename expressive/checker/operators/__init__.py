"""Activations and poolings. Start at `operator`.

`terms` reads and computes their formulas, `laws` decides their laws with `piecewise`, and `degrees` bounds
the degrees of those that are polynomials.
"""
