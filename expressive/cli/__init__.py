"""The command line. `main` starts it, and loads the rest only once a failure to load can be reported.

commands   a command for each question of `expressive.api`, and what it prints
flags      the flags of a command, from the arguments of its function
failure    the message and the exit status when there is no answer
"""

import codecs
import gc
import io
import sys

from expressive.cli.failure import FAILED, failure
from expressive.errors import MachineError
from expressive.running.interrupts import catching_native_exits, stopping_at_once

# Python's own 700 makes loading a tenth slower, and a deep network's many small objects too.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_GAVE_UP = MachineError("a library stopped the program, most likely for lack of memory.")


def _spell_out(fault: UnicodeError) -> tuple[str, int]:
    """What a terminal shows for characters that it cannot encode."""
    assert isinstance(fault, UnicodeEncodeError)
    text = fault.object[fault.start : fault.end].replace("\N{CIRCLED TIMES}", "(x)")
    return text.encode("ascii", "backslashreplace").decode(), fault.end


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    codecs.register_error("expressive", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="expressive")
    as_json = "--json" in arguments
    try:
        with stopping_at_once(), catching_native_exits(lambda: failure(_GAVE_UP, as_json), FAILED):
            # Imported here, so that Ctrl-C is quiet from the start, and a failure to load is no verdict.
            from expressive.cli.commands import application

            application(arguments[0] if arguments else "")(arguments, prog_name="expressive")
    except SystemExit as stop:
        # Typer and Rich answer a closed pipe with the status 1, which here means "refuted".
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(failure(stop.__context__, as_json=False))
        raise
    except Exception as fault:
        sys.exit(failure(fault, as_json))
