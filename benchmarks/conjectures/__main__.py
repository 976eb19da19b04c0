"""The command that runs given files of conjectures. It exits with 1 if any verdict is wrong."""

import argparse
from pathlib import Path

from benchmarks.conjectures import CPU_SECONDS, Attempt, attempts, read_conjectures, summary


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.conjectures", description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a claim file with labelled names"
    )
    parser.add_argument("--seconds", type=float, default=CPU_SECONDS, help="the CPU time for each conjecture")
    parser.add_argument("--counts", action="store_true", help="print only the counts, to keep a file unseen")
    options = parser.parse_args()
    if missing := [path for path in options.files if not path.is_file()]:
        parser.error(f"{missing[0]} is not a file.")
    if not options.seconds > 0:
        parser.error("--seconds must be above 0.")
    any_wrong = False
    for path in options.files:
        results = []
        for result in attempts(read_conjectures(path), options.seconds):
            results.append(result)
            if not options.counts:
                print(_line(result), flush=True)
        print("; ".join(f"{heading}: {cell}" for heading, cell in summary(path, results).items()), flush=True)
        any_wrong = any_wrong or any(result.is_wrong for result in results)
    raise SystemExit(1 if any_wrong else 0)


def _line(result: Attempt) -> str:
    mark = "ok" if result.is_right else "WRONG" if result.is_wrong else "open"
    line = f"{mark:5} {result.verdict:9} {result.seconds:4.1f} s  {result.conjecture.name}"
    line += f"  [{result.conjecture.keys['claim']}]"
    return f"{line}  {' '.join(result.remark.split())}".rstrip()


if __name__ == "__main__":
    main()
