"""The claim language, the search that proves or refutes a claim, and the published claims.

A claim is a *question* about each of its *cases*. A case is one network with one partition.

    reading      `files` and `claim` read the keys, and `parser` the formula, into the types of `language`
    the cases    `cases/` lists them from small to large
    one case     `judge` takes bounds from `quantities` and `weights/`, and evaluates them with `intervals`
    all sizes    `all_sizes` proves the claim for a whole family at once, and `formula` finds such a claim
    the search   `listed_search` judges every case. `open_search` makes `trials` within a budget, and
                 `shrinking` makes a counterexample smaller. Both return `findings`
    the verdict  `search` turns those into the types of `verification`
"""
