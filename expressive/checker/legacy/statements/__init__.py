"""Every kind of statement. Its `confirm` compares it with the facts, and puts it into words."""

from ..core.replay import Statement
from . import (
    all_sizes,
    conjunction,
    contains,
    depth,
    dimension,
    other_network,
    rank,
    rank_box,
    real_inputs,
    realization,
    shallow_box,
    sizes,
    template_rank,
    tensor_rank,
    universality,
    walk_index,
    widths,
)

STATEMENTS: dict[str, Statement] = {
    "all_sizes": all_sizes.confirm,
    "conjunction": conjunction.confirm,
    "contains": contains.confirm,
    "depth": depth.confirm,
    "dimension": dimension.confirm,
    "one_score": conjunction.confirm_one_score,
    "other_network": other_network.confirm,
    "rank": rank.confirm,
    "rank_box": rank_box.confirm,
    "real_dimension": real_inputs.confirm_dimension,
    "real_rank": real_inputs.confirm_rank,
    "realization": realization.confirm,
    "shallow_box": shallow_box.confirm,
    "sizes": sizes.confirm,
    "template_rank": template_rank.confirm,
    "tensor_rank": tensor_rank.confirm,
    "universality": universality.confirm,
    "walk_index": walk_index.confirm,
    "widths": widths.confirm,
}
