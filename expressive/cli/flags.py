"""A command's flags, derived from the arguments of its function."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated

import typer

from expressive.api.question import SAVED, Command, Flag
from expressive.checker.description.keys import KEYS
from expressive.errors import ExpressiveError, quoted

# The arguments that mean the same in every question.
_COMMON: dict[str, Flag | str] = {
    "net": Flag("A TOML, JSON or ONNX file. Flags override it.", metavar="NETWORK", positional=True),
    "rows": "How to split the patches in two: even-odd, left-right, top-bottom, checkerboard, "
    "the patches of one side such as 0,2,5, or a mask file.",
    "weights": Flag("Weights, as JSON or .npz.", metavar="FILE"),
    "output": "Which of several outputs is the score.",
    "distribution": "How random weights are drawn: uniform, normal, positive, integers or ternary.",
    "max_side": "The most rows or columns of a matrix whose rank is computed. More may prove more.",
    "seed": "The seed of every random choice.",
    "certificate": "Save the proof, for `expressive check`.",
    "workers": "The number of processes. Default: all cores.",
    "scheduler": Flag("Run on this Dask cluster.", metavar="ADDRESS"),
}
_JSON = Flag("Print one JSON object.", names=("--json",))
_METAVARS = {SAVED: "FILE", "int": "NUMBER", "int | None": "NUMBER", "float": "NUMBER"}


def flags_of(function: Callable[..., object], command: Command) -> list[Parameter]:
    """The parameters from which Typer makes the command."""
    arguments = dict(signature(function).parameters)
    takes_keys = arguments.pop("keys", None) is not None
    flags = {**_COMMON, **command.flags, "as_json": _JSON}
    for name in [*command.flags, "as_json"]:  # A flag that is no argument is a switch.
        arguments.setdefault(name, Parameter(name, Parameter.KEYWORD_ONLY, default=False))
    own = [_own_flag(argument, flag) for name, argument in arguments.items() if (flag := flags[name])]
    if not takes_keys:
        return own
    return own + [_network_flag(name) for name in KEYS if name not in arguments]


def one_value(name: str, given: object, command: Command) -> object:
    """What a flag was set to. Two different values are refused, unless the flag takes several."""
    flag = command.flags.get(name)
    if not isinstance(given, list) or (isinstance(flag, Flag) and flag.repeated):
        return given
    values = list(dict.fromkeys(given))
    if len(values) > 1:
        typed = flag.names[0] if isinstance(flag, Flag) and flag.names else f"--{name.replace('_', '-')}"
        raise ExpressiveError(
            f"{typed} is given twice, as {quoted(values[0])} and as {quoted(values[1])}. Keep one."
        )
    return values[0] if values else None


def _own_flag(argument: Parameter, described: Flag | str) -> Parameter:
    flag = Flag(described) if isinstance(described, str) else described
    default = argument.default if flag.default is Parameter.empty else flag.default
    word = argument.name.replace("_", "-")
    if isinstance(default, bool):
        names = flag.names or [f"--{word}/--no-{word}" if default else f"--{word}"]
        return _parameter(argument.name, bool, typer.Option(*names, help=flag.help), default)
    if flag.required:
        default = Parameter.empty
    elif default not in (None, Parameter.empty):  # The function reads text, so a default is text too.
        default = ",".join(map(str, default)) if isinstance(default, tuple) else str(default)
    if flag.positional:
        position = typer.Argument(help=flag.help, metavar=flag.metavar)
        return _parameter(argument.name, str | None, position, default)
    option = typer.Option(
        *(flag.names or [f"--{word}"]),
        help=flag.help,
        metavar=flag.metavar or _METAVARS.get(argument.annotation, "TEXT"),
    )
    # Every occurrence is collected, since the parser would keep only the last. See `one_value`.
    occurrences = [default] if isinstance(default, str) else default
    return _parameter(argument.name, list[str] | None, option, occurrences)


def _network_flag(name: str) -> Parameter:
    key = KEYS[name]
    option = typer.Option(help=key.help, rich_help_panel=key.group, metavar=None if key.is_switch else "TEXT")
    return _parameter(name, bool | None if key.is_switch else list[str] | None, option, None)


def _parameter(name: str, kind: object, option: object, default: object) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
