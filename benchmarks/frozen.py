"""Ask every frozen question again: `python -m benchmarks.frozen [--only PATTERN] [--question NAME]`.

It prints each answer that is worse than the one in tests/frozen, and counts those that are better. The exit
status is 1 if any is worse.
"""

import argparse
import time
from collections import Counter
from fnmatch import fnmatchcase

from tests.frozen.comparison import Differences, compare
from tests.frozen.questions import QUESTIONS, cases


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.frozen", description="Compare with frozen answers."
    )
    parser.add_argument(
        "--only", default="*", metavar="PATTERN", help="names of cases, such as 'middle-rnn-*'"
    )
    parser.add_argument("--question", choices=QUESTIONS, metavar="NAME", help=", ".join(QUESTIONS))
    options = parser.parse_args()
    chosen = [
        (case, question)
        for case in cases()
        for question in case["answers"]
        if fnmatchcase(case["name"], options.only) and options.question in (None, question)
    ]
    if not chosen:
        parser.error("no frozen case has this name and this question. The names are in tests/frozen.")

    asked, worse, better = Counter[str](), Counter[str](), Counter[str]()
    for case, question in chosen:
        try:
            found = compare(case, question)
        except Exception as fault:  # One crash must not hide the other cases.
            found = Differences([f"it raises {fault!r}"], [])
        asked[question] += 1
        worse[question] += bool(found.regressions)
        better[question] += bool(found.improvements)
        if found.regressions:
            print(f"{case['name']}, {question}: {'; '.join(found.regressions)}")
            print(f"    python -m benchmarks.frozen --only {case['name']} --question {question}", flush=True)

    print(f"{'question':16}{'asked':>8}{'worse':>8}{'better':>8}")
    for question in asked:
        print(f"{question:16}{asked[question]:8}{worse[question]:8}{better[question]:8}")
    print(f"{'all':16}{asked.total():8}{worse.total():8}{better.total():8}")
    print(f"{time.process_time():.0f} s of CPU")
    raise SystemExit(1 if worse.total() else 0)


if __name__ == "__main__":
    main()
