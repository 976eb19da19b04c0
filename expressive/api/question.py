"""What makes a function a question: guarded output files, progress, and a command of its own."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import wraps
from inspect import Parameter, signature
from typing import ParamSpec, TypeVar

from expressive.analysis.result import Result
from expressive.inputs.outputs import protect_input, reserved
from expressive.running.progress import watched

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

SAVED = "Saved"  # The annotation of an argument that names a file to write. Annotations are text here.

# The question that is being answered. Whatever reads its network refuses the keys that it cannot honour.
being_asked: ContextVar[str | None] = ContextVar("being_asked", default=None)


class Topic(Enum):
    """The headings under which `--help` lists the commands."""

    OVERVIEW = "What is this network, and what can it express?"
    RANKS = "How strongly can it tie two parts of the input together?"
    DEPTH = "Is depth worth it, and which network is better?"
    FUNCTIONS = "Which functions can it compute?"
    PROOFS = "Is this claim true?"
    MODELS = "How do I bring a model in, or take one out?"
    PICTURES = "What does it look like?"


@dataclass(frozen=True)
class Flag:
    """How the command line offers an argument, where a line of help is not enough to say it.

    `names` replaces the flag's own name, and `default` the function's default. A `positional` one has none.
    """

    help: str
    names: tuple[str, ...] = ()
    metavar: str | None = None
    positional: bool = False
    required: bool = False
    repeated: bool = False  # Whether it may be given several times, and so arrives as a list.
    default: object = Parameter.empty


@dataclass(frozen=True)
class Printed:
    """Other text for a result, under the result's own exit status."""

    text: str
    status: int


LATEX = "Print a theorem with its proof, for LaTeX with amsmath, amssymb and amsthm."


def theorem_if_asked(result: Result, latex: bool, as_json: bool, **flags: object) -> Result | Printed:
    return Printed(result.theorem(), result.status) if latex and not as_json else result


@dataclass(frozen=True)
class Command:
    """A question's command. Its name is the first word of the example."""

    topic: Topic
    example: str
    flags: Mapping[str, Flag | str | None]
    printed: Callable[..., object] | None

    @property
    def name(self) -> str:
        return self.example.split()[0]


def question(
    topic: Topic,
    example: str,
    /,
    *,
    printed: Callable[..., object] | None = None,
    shows_progress: bool = True,
    **flags: Flag | str | None,
) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Make a public function a command too, with the first paragraph of its docstring as the help.

    Each argument becomes a flag: a switch if its default is a `bool`, and otherwise text, which the function
    must read and check. `**keys` brings the network's flags. `flags` gives the help of each argument that
    `cli/flags.py` does not know, or None to leave it out.

    `printed(result, **flags)` replaces the result on the command line. A flag that is no argument of the
    function is a switch for it.
    """

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        asked = guarded(example.split()[0] if shows_progress else None)(function)
        vars(asked)["command"] = Command(topic, example, flags, printed)
        return asked

    return decorate


def guarded(label: str | None) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Reserve a function's `Saved` arguments while it runs, and show progress under this label."""

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        parameters = signature(function).parameters
        saved = [name for name, parameter in parameters.items() if parameter.annotation == SAVED]

        @wraps(function)
        def asked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
            given = dict(zip(parameters, arguments)) | keywords
            outputs = {name: given[name] for name in saved if given.get(name) is not None}
            with reserved(outputs), _asking(label), watched(label) if label else nullcontext():
                # Other libraries open some of the inputs, so they cannot all be caught as they are read.
                for name, value in given.items():
                    if name not in saved and isinstance(value, str | os.PathLike):
                        protect_input(value)
                return function(*arguments, **keywords)

        return asked

    return decorate


@contextmanager
def _asking(label: str | None) -> Iterator[None]:
    token = being_asked.set(label)
    try:
        yield
    finally:
        being_asked.reset(token)
