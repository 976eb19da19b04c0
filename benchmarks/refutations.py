"""The search for a counterexample on open ranges.

Each time is the CPU time of one claim of benchmarks/refutations.toml, in a running process, with the prover
turned off. For a false claim it includes shrinking, the replay, and making the weights simple.
"""

import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.harness import Row
from expressive.claims import open_search, search
from expressive.claims.all_sizes import NoProof
from expressive.claims.claim import read_claim
from expressive.running.executor import Workers
from expressive.search.bounds import DEFAULT_EFFORT


def rows() -> Iterator[Row]:
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for truth, tables in groups.items():
        times, refuted = [], 0
        for table in tables:
            claim = read_claim({"templates": "1..", "channels": "1.."} | table)
            start = time.process_time()
            with patch.object(open_search, "prove", return_value=NoProof("none was sought")):
                [found] = search.verify([claim], DEFAULT_EFFORT, Workers(1), lambda done, total: None)
            times.append(time.process_time() - start)
            refuted += found.verdict == "refuted"
        yield Row(
            f"{len(tables)} {truth} claims, the median", median(times), note=f"{refuted} refuted", under=3
        )
        yield Row(f"{len(tables)} {truth} claims, the slowest", max(times))
