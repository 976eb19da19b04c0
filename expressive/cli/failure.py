"""How a command ends without an answer. This must load even when NumPy cannot."""

import json
import os
import sys
import traceback
from contextlib import suppress

from expressive.errors import ExpressiveError, MachineError

BAD_INPUT, FAILED = 2, 4
CLOSED_PIPE = 141  # What a shell reports for any program whose reader has gone.


def failure(fault: BaseException, as_json: bool) -> int:
    """Say what went wrong, if anyone still listens, and give the exit status."""
    status, message = _explained(fault)
    with suppress(OSError):
        if message:
            print(message, file=sys.stderr, flush=True)
        if message and as_json:
            print(json.dumps({"error": message}))
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Python flushes once more as it exits, and would change the status if that failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _explained(fault: BaseException) -> tuple[int, str | None]:
    if isinstance(fault, BrokenPipeError):
        return CLOSED_PIPE, None
    if isinstance(fault, ExpressiveError):
        return FAILED if isinstance(fault, MachineError) else BAD_INPUT, str(fault)
    if isinstance(fault, MemoryError):
        return FAILED, "out of memory. Try a smaller --max-side."
    if isinstance(fault, ImportError):
        cause = str(fault).strip().rpartition("\n")[2]
        return FAILED, f"a library cannot be loaded, for lack of memory or a damaged installation: {cause}"
    if isinstance(fault, OSError):
        return FAILED, f"{fault.filename or 'input or output failed'}: {fault.strerror or fault}."
    trace = "".join(traceback.format_exception(fault))
    return FAILED, f"{trace}This is a fault in expressive. Please report it."
