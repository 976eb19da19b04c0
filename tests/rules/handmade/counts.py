"""Evidence for the rules that count: ranks and dimensions from the wiring alone."""

from itertools import product

import brute

GROUPINGS = ("site", "layer", "all")
THEOREMS = ("multisets", "queries", "template_counts", "gram", "real_gram")
MORE_PARTITIONS = 4


def counts(subject, partitions):
    for rows in partitions:
        yield {"rule": "counting", "rows": rows}
        for grouping, frontier in product(GROUPINGS, (False, True)):
            options = {"grouping": grouping, "frontier": frontier, "transposed": subject.rng.random() < 0.5}
            yield {"rule": "monomials", "rows": rows, **options}
    # On those partitions the analyzer has mostly offered the same, so here are others.
    for _ in range(2):
        rows = brute.random_rows(subject.rng, subject.net)
        yield {"rule": "counting", "rows": rows}
    yield {"rule": "monomials", "rows": rows, "grouping": "site", "frontier": True, "transposed": False}


def closed_forms(subject, partitions):
    """The lower bounds depend on the rows alone, so the networks that they are about get more partitions."""
    for rows, theorem in product(partitions, THEOREMS):
        for shift in range(-1, 3) if "gram" in theorem else [0]:
            yield {"rule": "closed_form", "rows": rows, "theorem": theorem, "shift": shift}
    if theorem := {"rnn": "multisets", "attention": "queries"}.get(subject.net.kind):
        for _ in range(MORE_PARTITIONS):
            rows = brute.random_rows(subject.rng, subject.net)
            yield {"rule": "closed_form", "rows": rows, "theorem": theorem, "shift": 0}


def dimensions(subject, partitions):
    for grouping in (None, *GROUPINGS):
        yield {"rule": "dimension", "grouping": grouping}


MAKERS = [counts, closed_forms, dimensions]
