import json
import os
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings

from expressive.cli import main
from expressive.running import progress

# On a busy machine any call may be slow, and its progress must not show up in what a test reads.
progress.QUIET_SECONDS = 3600

# Answers are wrapped to the terminal, and a test must read the same lines in any.
os.environ["COLUMNS"] = "110"

# A shell's background job ignores Ctrl-C, and would hand that on to the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: cli("rank --patches 8", "--weights", path)."""

    def run(line, *more):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
