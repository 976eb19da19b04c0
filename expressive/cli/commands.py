"""One command for each function of `expressive.api` that is marked as a `question`."""

import json
from collections.abc import Callable
from importlib import import_module
from inspect import Parameter, Signature, cleandoc, signature
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import expressive
from expressive import api
from expressive.api.question import Command, Topic
from expressive.cli.flags import flags_of, one_value
from expressive.cli.outcome import answer

Question = Callable[..., object]


def command_of(value: object) -> Command | None:
    command = getattr(value, "command", None)
    return command if isinstance(command, Command) else None


def questions() -> dict[str, tuple[Question, Command]]:
    """Every question by the name of its command, in the order of `--help`."""
    modules = [import_module(f"{api.__name__}.{module.name}") for module in iter_modules(api.__path__)]
    values = [value for module in modules for value in vars(module).values()]
    found = {command.name: (value, command) for value in values if (command := command_of(value))}
    return {name: found[name] for topic in Topic for name in sorted(found) if found[name][1].topic is topic}


def application(first_word: str) -> typer.Typer:
    """The program, with only the command that is asked for. Loading all would double the start-up time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for function, command in _wanted(first_word):
        app.command(command.name, cls=_JsonAware, rich_help_panel=command.topic.value)(
            _runner(function, command)
        )
    return app


def _wanted(first_word: str) -> list[tuple[Question, Command]]:
    """Most commands have the name of their function, which can be loaded alone."""
    if first_word.islower() and first_word in dir(expressive):
        function = getattr(expressive, first_word)
        command = command_of(function)
        if command and command.name == first_word:
            return [(function, command)]
    known = questions()
    return [known[first_word]] if first_word in known else list(known.values())


def _runner(function: Question, command: Command) -> Callable[..., None]:
    arguments, flags = signature(function).parameters, flags_of(function, command)
    by_position = [name for name, argument in arguments.items() if argument.kind is Parameter.POSITIONAL_ONLY]
    not_keywords = {"as_json", *by_position, *(set(command.flags) - set(arguments))}

    def run(**parsed: object) -> None:
        def ask() -> object:
            given = {name: one_value(name, value, command) for name, value in parsed.items()}
            keywords = {
                name: value for name, value in given.items() if value is not None and name not in not_keywords
            }
            result = function(*(given[name] for name in by_position), **keywords)
            return command.printed(result, **given) if command.printed else result

        raise typer.Exit(answer(ask, bool(parsed["as_json"])))

    vars(run)["__signature__"] = Signature(flags)
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    summary = " ".join(cleandoc(function.__doc__ or "").split("\n\n")[0].split())
    run.__doc__ = f"{summary}\n\nExample: expressive {command.example}"
    return run


class _JsonAware(TyperCommand):
    """With `--json`, a flag that cannot be read gives the same error object as other bad input."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's versions do not agree on where the classes of contexts and of usage errors live.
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
    """Exact, certified answers about what neural architectures can express."""
