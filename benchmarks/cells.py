"""Recurrent cells.

`rank` between the first and the second half of the steps, for one layer of 16 channels. An `ssm` has 16
templates, and the others 8. Times are CPU times after a warm-up. Ten times the steps should take at most 15
times as long. No peer computes these ranks: the matrix at 100 steps has 8^50 rows or more.
"""

from collections.abc import Iterator
from time import process_time

import expressive
from expressive.views.words import amount

CELLS = {
    "ssm": ({"cell": "ssm", "templates": 16}, (100, 1000, 10_000)),
    "GRU": ({"cell": "gru", "templates": 8}, (10, 100, 1000)),
    "LSTM": ({"cell": "lstm", "templates": 8}, (10, 100, 1000)),
    "Elman, tanh": ({"cell": "elman", "templates": 8}, (10, 100, 1000)),
    "Elman, ReLU": ({"cell": "elman", "templates": 8, "activation": "relu"}, (10, 100, 1000)),
}
TARGETS = {("ssm", 1000): (17, 2), ("GRU", 100): (32, 10), ("LSTM", 100): (32, 10)}  # A rank, and seconds.


def rows() -> Iterator[dict[str, str]]:
    for name, (keys, lengths) in CELLS.items():
        expressive.rank(keys, "left-right", kind="rnn", channels=16, patches=12)
        before = None
        for steps in lengths:
            start = process_time()
            found = expressive.rank(keys, "left-right", kind="rnn", channels=16, patches=steps)
            seconds = process_time() - start
            assert expressive.check(found).valid
            target = ""
            if (name, steps) in TARGETS:
                least, longest = TARGETS[name, steps]
                is_met = found.lower >= least and seconds < longest
                target = f"{least} within {longest} s: {'met' if is_met else '**missed**'}"
            yield {
                "cell": name,
                "steps": f"{steps:,}",
                "at least": amount(found.lower),
                "at most": amount(found.upper),
                "time": f"{seconds:.2f} s",
                "over the row above": f"{seconds / before:.1f}x" if before else "",
                "target": target,
            }
            before = seconds
