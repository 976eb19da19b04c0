"""Middle sizes, where a wait is likeliest

Each time is a whole process of the command line, after the compiled code has been cached. NET is
`--patches 16 --templates 3 --channels 4 --pooling max`, whose matricization is 6,561 x 6,561.
"""

import json
import shlex
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, command_time, peak_memory, timed

NET = "--patches 16 --templates 3 --channels 4 --pooling max"
IMAGE = "--patches 32x32 --templates 3 --channels 4 --pooling product"
LONG = "--patches 100000 --geometry recurrent --templates 3 --channels 4 --pooling max"
RNN = "--kind rnn --patches 100 --templates 8 --channels 16 --layers 2"
WIDE = "--patches 64 --templates 10 --channels 10 --pooling product"


def answer(line, repeats=3):
    words = [sys.executable, "-m", "expressive", *shlex.split(line), "--json"]
    done, seconds = timed(lambda: subprocess.run(words, capture_output=True, check=True), repeats)
    return json.loads(done.stdout), seconds


def spectrum_row(name, flags):
    found, seconds = answer(f"spectrum {flags}")
    note = "a {} x {} submatrix".format(*found["shape"])
    note += f", in units of 1e{found['exponent']}" * bool(found["exponent"])
    return Row(f"`spectrum {name}`", seconds, note=note, under=2)


def rows():
    yield spectrum_row("NET", NET)
    yield spectrum_row(IMAGE, IMAGE)
    with TemporaryDirectory() as folder:
        seconds = command_time(f"plot {NET} --figure histogram --out {shlex.quote(folder)}/ranks.png")
    yield Row("`plot NET --figure histogram`", seconds, note="600 draws, at side 256", under=3)
    answer(f"survey {NET} --trials 10", 1)
    found, seconds = answer(f"survey {NET}", 1)
    least = min(map(int, found["at_least"]))
    note = f"{found['proved'] + found['probable']} of 1,000 ranks found; the others are at least {least}"
    yield Row("`survey NET`", seconds, note=note)
    yield Row(f"`compare {RNN}`", command_time(f"compare {RNN}", 2), under=3)
    yield Row(f"`analyze {LONG}`", answer(f"analyze {LONG}", 1)[1], under=3)
    found, seconds = answer(f"dimension {WIDE}")
    memory = peak_memory(f"from expressive.cli import main; main({['dimension', *WIDE.split()]})")
    note = f"{found['lower']} to {found['upper']}"
    yield Row(f"`dimension {WIDE}`", seconds, memory=memory, note=note, under=2, fits=400)
