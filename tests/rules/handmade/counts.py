"""Evidence for the rules that count: ranks and dimensions from the wiring alone."""

from itertools import product

GROUPINGS = ("site", "layer", "all")


def closed_forms(subject, partitions):
    """The rules for ranks whose evidence is little more than the rows."""
    for rows in partitions:
        yield {"rule": "counting", "rows": rows}
        yield {"rule": "multisets", "rows": rows}
        for queries in range(3):
            yield {"rule": "queries", "rows": rows, "queries": queries}
        for split, real in product(range(4), (False, True)):
            yield {"rule": "gram", "rows": rows, "split": split, "real": real}
        for grouping, frontier in product(GROUPINGS, (False, True)):
            options = {"grouping": grouping, "frontier": frontier, "transposed": subject.rng.random() < 0.5}
            yield {"rule": "monomials", "rows": rows, **options}


def dimensions(subject, partitions):
    yield {"rule": "scaling"}
    for grouping in (None, *GROUPINGS):
        yield {"rule": "polynomials", "grouping": grouping}


MAKERS = [closed_forms, dimensions]
