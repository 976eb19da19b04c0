"""One command for each function of `expressive.api` that is marked as a `question`."""

import json
import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter, Signature, cleandoc, signature
from pkgutil import iter_modules
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

import expressive
from expressive import api
from expressive.analysis.result import ANSWERED, Result
from expressive.api.question import Command, Printed, Topic
from expressive.cli.failure import failure
from expressive.cli.flags import flags_of, one_value
from expressive.interop import listener

Context = Any  # Typer's versions do not agree on where the classes of contexts and of usage errors live.

_ABOUT = (
    "Exact, certified answers about what neural architectures can express.\n\n"
    "An input has N patches, such as pixels, and each is one of M templates. A network gives each input a "
    "score. A partition splits the patches into two sides. Its rank is that of the table of scores in which "
    "one side picks the row, and the other the column."
)


class Runnable(NamedTuple):
    function: Callable[..., object]
    command: Command


def _as_question(value: object) -> Runnable | None:
    command = getattr(value, "command", None)
    return Runnable(value, command) if callable(value) and isinstance(command, Command) else None


def questions() -> dict[str, Runnable]:
    """Every question by the name of its command, in the order of `--help`: by topic, then by name."""
    modules = [import_module(f"{api.__name__}.{module.name}") for module in iter_modules(api.__path__)]
    values = [value for module in modules for value in vars(module).values()]
    found = list(filter(None, map(_as_question, values)))
    found.sort(key=lambda each: (list(Topic).index(each.command.topic), each.command.name))
    return {each.command.name: each for each in found}


def application(first_word: str) -> typer.Typer:
    """The program, with only the command that is asked for. Loading all would double the start-up time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help=_ABOUT)(_root)
    for function, command in _wanted(first_word):
        register = app.command(command.name, cls=_JsonAware, rich_help_panel=command.topic.value)
        register(_runner(function, command))
    return app


def _wanted(first_word: str) -> list[Runnable]:
    """Most commands have the name of their function, which can be loaded alone."""
    if first_word.islower() and first_word in dir(expressive):
        question = _as_question(getattr(expressive, first_word))
        if question and question.command.name == first_word:
            return [question]
    known = questions()
    return [known[first_word]] if first_word in known else list(known.values())


def _runner(function: Callable[..., object], command: Command) -> Callable[..., None]:
    """A function for Typer to make the command from: its parameters are the flags, its docstring the help."""
    arguments, flags = signature(function).parameters, flags_of(function, command)
    by_position = [name for name, argument in arguments.items() if argument.kind is Parameter.POSITIONAL_ONLY]
    only_for_printing = {"as_json", *(set(command.flags) - set(arguments))}
    not_keywords = {*by_position, *only_for_printing}

    def run(**parsed: object) -> None:
        def ask() -> object:
            given = {name: one_value(name, value, command) for name, value in parsed.items()}
            keywords = {
                name: value for name, value in given.items() if value is not None and name not in not_keywords
            }
            result = function(*(given[name] for name in by_position), **keywords)
            return command.printed(result, **given) if command.printed else result

        as_json = bool(parsed["as_json"])
        # The text of `analyze` has the cautions about a model itself, and must fit on a screen.
        raise typer.Exit(answer(ask, as_json, tell_reading=as_json or command.name != "analyze"))

    vars(run)["__signature__"] = Signature(flags)
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    summary = " ".join(cleandoc(function.__doc__ or "").split("\n\n")[0].split())
    run.__doc__ = f"{summary}\n\nExample: expressive {command.example}"
    return run


def answer(ask: Callable[[], object], as_json: bool, tell_reading: bool = True) -> int:
    """Print the answer, or why there is none. Only a result's own verdict may give the status 1."""

    def tell(reading: str) -> None:
        if tell_reading:
            print(f"{reading}\n", file=sys.stderr if as_json else sys.stdout, flush=True)

    listening = listener.set(tell)
    try:
        with warnings.catch_warnings():
            say_once = cache(lambda text: print(text, file=sys.stderr))
            warnings.showwarning = lambda message, *place, **more: say_once(str(message))
            result = ask()
        if isinstance(result, Result):
            print(json.dumps(result.to_json()) if as_json else result, flush=True)
            return result.status
        if isinstance(result, Printed):
            print(result.text, flush=True)
            return result.status
        if result is not None:
            print(result, flush=True)
        return ANSWERED
    except Exception as fault:
        return failure(fault, as_json)
    finally:
        listener.reset(listening)


class _JsonAware(TyperCommand):
    """With `--json`, a flag that cannot be read gives the same error object as other bad input."""

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            for flag in self.params:
                if set(flag.opts) & set(args) and set(flag.secondary_opts) & set(args):
                    ctx.fail(f"{flag.opts[0]} and {flag.secondary_opts[0]} are both given. Keep one.")
            return super().parse_args(ctx, args)
        except Exception as fault:
            if as_json and hasattr(fault, "format_message"):
                typer.echo(json.dumps({"error": fault.format_message()}))
            raise


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"expressive {expressive.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before any command."""
