"""What the Coq library proves. `verify` and proofs/README.md show these lists, and tests keep them true."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Coverage:
    """The Coq `theorems` hold for all sizes within the `scope`."""

    theorems: tuple[str, ...]
    scope: str


RULES = {
    "minor": Coverage(("Rank.minor_rank", "Evaluate.minor_checked"), "the scores of trees on the grid"),
    "routing": Coverage(
        ("Routing.routing", "Diagonal.diagonal"), "unshared trees without blocks, and diagonals"
    ),
    "cut": Coverage(
        ("Cut.cut",), "unshared circuits, and shared ones whose windows are all full, without a split"
    ),
    "triangular": Coverage(("Triangular.triangular",), "one comparison of two children, in a tree"),
    "counting": Coverage(("Counting.counting",), "classes, one-sided maxima and a final sum, in a tree"),
    "box": Coverage(("Box.order_twin", "Box.box_exists"), "the shape `order`"),
    "family": Coverage(
        ("Claims.deep_minor",), "a growing rank under windows of 2, with product or max pooling"
    ),
    "lookup": Coverage(
        ("Universality.product_table", "Universality.max_table"),
        "unshared trees, with M^(N−1) channels, or one more under max",
    ),
    "relation": Coverage(("Universality.shared_not_universal",), "two inputs of a regular tree"),
    "interaction": Coverage(("Universality.sum_not_universal",), "trees"),
}

# The paper's claims, by their names in claims/paper.toml.
CLAIMS = {
    "Product pooling is universal, unless weights are shared": Coverage(
        ("Claims.product_universal", "Claims.sharing_not_universal"), "trees, and regular trees when shared"
    ),
    "ReLU with max pooling is universal, unless weights are shared": Coverage(
        ("Claims.max_universal", "Claims.sharing_not_universal"), "trees, and regular trees when shared"
    ),
    "ReLU with average pooling is not universal": Coverage(("Claims.average_not_universal",), "trees"),
    "With product pooling, depth efficiency is complete": Coverage(
        ("Claims.product_depth_complete", "Measure.product_depth_complete_by_measure"), "windows of 2"
    ),
    "With ReLU and max pooling, depth efficiency exists but is incomplete": Coverage(
        ("Claims.max_depth_efficient", "Claims.max_depth_incomplete"), "windows of 2"
    ),
}
