"""Hold the checker's rules against brute force, at length: `python -m benchmarks.rules [--clans COUNT]`.

It is the test of tests/rules, on other and more networks. It prints each fact that brute force refutes, and
how many items of each rule were judged. The exit status is 1 if a fact was refuted.
"""

import argparse
import sys
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.rules", description="Judge the rules by brute force."
    )
    parser.add_argument(
        "--first", type=int, default=1000, metavar="SEED", help="the first clan (default: 1000)"
    )
    parser.add_argument(
        "--clans", type=int, default=500, metavar="COUNT", help="of 4 networks (default: 500)"
    )
    options = parser.parse_args()

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # As pytest does.
    from rules.adapter import RULE_NAMES
    from rules.hearing import ORIGINS, hear

    record = hear(range(options.first, options.first + options.clans))
    for line in record.refuted:
        print(line, end="\n\n")
    print(f"{'':34}{'judged, by origin':^33}".rstrip())
    print(_line("rule", ["offered", "accepted", *ORIGINS]))
    for rule in RULE_NAMES:
        totals = [
            sum(tally[rule, origin] for origin in ORIGINS) for tally in (record.offered, record.accepted)
        ]
        print(_line(rule, [*totals, *(record.judged[rule, origin] for origin in ORIGINS)]))
    print(f"{record.offered.total()} items offered, {record.judged.total()} judged")
    print(f"{len(record.refuted)} facts refuted, in {time.process_time():.0f} s of CPU")
    raise SystemExit(1 if record.refuted else 0)


def _line(name: str, cells: list[object]) -> str:
    return f"{name:12}" + "".join(f"{cell:>11}" for cell in cells)


if __name__ == "__main__":
    main()
