"""Searches for weights that compare the two sides as numbers. Each gives plans for the rule `triangular`."""
