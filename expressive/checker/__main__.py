"""Check a certificate. Exit status: 0 valid, 1 rejected, 2 unreadable, 3 too large to check, 4 failed."""

import sys
import traceback
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path


def main() -> int:
    """Python ends with the status 1 after any uncaught error, and here that would mean "rejected"."""
    try:
        return _run()
    except MemoryError:
        print("Not checked: out of memory.", file=sys.stderr)
    except ImportError:
        print("Not checked: NumPy or python-flint is missing, or does not fit into memory.", file=sys.stderr)
    except OSError as fault:
        print(f"Input or output failed: {fault}.", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return 4


def _run() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("certificate", help="a JSON file")
    parser.add_argument("--patience", type=int, default=1, help="multiply the limit on work by this number")
    arguments = parser.parse_args()

    # The folder may have been copied under any name.
    folder = Path(__file__).resolve().parent
    sys.path[0] = str(folder.parent)
    checker = import_module(__package__ or folder.name)
    try:
        certificate = checker.load(arguments.certificate)
    except (OSError, ValueError) as fault:
        print(f"Give one certificate, as a JSON file ({fault}).", file=sys.stderr)
        return 2
    verdict = checker.check(certificate, patience=arguments.patience)
    if not verdict.valid:
        print(f"Not proved: {verdict.reason}")
        return 3 if verdict.too_large else 1
    print(f"Proved. {verdict.statement}\nRules: {', '.join(verdict.rules) or 'none'}.")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
