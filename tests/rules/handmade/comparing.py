"""Evidence for triangular submatrices."""

import numpy as np


def comparisons(subject, partitions):
    """One row patch and one column patch vary, under sparse weights with a few powers of the large number."""
    rng = subject.rng
    for rows in partitions:
        columns = [patch for patch in range(subject.size) if patch not in rows]
        if not (rows and columns):
            continue
        terms = [
            [
                [matrix, out, column, rng.choice([1, 1, 2, -1]), rng.choice([0, 0, 1, 2])]
                for matrix, shape in enumerate(slot)
                for out, column in np.ndindex(shape)
                if rng.random() < 0.6
            ]
            for slot in subject.shapes
        ]
        yield {
            **{"rule": "triangular", "rows": rows, "weights": terms, "background": [0] * subject.size},
            "alphabets": [[[[0, template]] for template in range(1, subject.templates)]],
            "digits": [[[[rng.choice(rows)], 0], [[rng.choice(columns)], 0]]],
        }


MAKERS = [comparisons]
