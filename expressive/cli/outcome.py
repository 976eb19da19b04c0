"""How a command ends: what it prints, and its exit status."""

import json
import sys
import warnings
from collections.abc import Callable
from functools import cache

from expressive.analysis.result import ANSWERED, Result
from expressive.cli.failure import failure
from expressive.interop import listener


def answer(ask: Callable[[], object], as_json: bool) -> int:
    """Print the answer, or why there is none. Only a result's own verdict may give the status 1."""
    told = listener.set(
        lambda reading: print(f"{reading}\n", file=sys.stderr if as_json else sys.stdout, flush=True)
    )
    try:
        with warnings.catch_warnings():
            say_once = cache(lambda text: print(text, file=sys.stderr))
            warnings.showwarning = lambda message, *place, **more: say_once(str(message))
            result = ask()
        if result is not None:
            print(
                json.dumps(result.to_json()) if as_json and isinstance(result, Result) else result, flush=True
            )
        return result.status if isinstance(result, Result) else ANSWERED
    except Exception as fault:
        return failure(fault, as_json)
    finally:
        listener.reset(told)
