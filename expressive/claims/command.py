"""The command that asks about one case again."""

import json
import shlex
from typing import Any

from expressive.claims.claim import Question
from expressive.claims.ranges import Case, written
from expressive.inputs.network import Network
from expressive.inputs.partition import partition_name
from expressive.search.bounds import Effort


def command(question: Question, case: Case, effort: Effort) -> str:
    """One line for a POSIX shell."""
    keys = {key: value for key, value in case.network.items() if key != "name"}
    # A switch for each layer has no flag.
    unflagged = {
        key: keys.pop(key)
        for key in list(keys)
        if isinstance(keys[key], list) and _switches(keys[key])  # type: ignore[arg-type]
    }
    rows = case.rows and (partition_name(case.network, case.rows) or case.rows)
    rival = json.dumps(question.rival.said) if isinstance(question.rival, Network) else question.rival
    flags = {"for": question.quantifier, "rows": rows, **keys, "rival": rival}
    flags |= (
        {"networks": json.dumps({name: dict(each) for name, each in question.networks.items()})}
        if question.networks
        else {}
    )
    flags |= {"shared": keys["shared"] or None}
    flags |= effort.changed()
    # A leading minus would read as a flag.
    words = ["expressive", "verify", " " * question.formula.text.startswith("-") + question.formula.text]
    words += [json.dumps(unflagged)] * bool(unflagged)
    for key, value in flags.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            text = written(value)
            words += [f"--{flag}", text.strip("[]") if key in ("rows", "channels") else text]
    return shlex.join(words)


def _switches(entries: list[Any]) -> bool:
    return isinstance(entries[0], bool)
