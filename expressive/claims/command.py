"""The command that asks about one case again."""

import json
import shlex

import numpy as np

from expressive.checker.description.keys import MAX_PATCHES
from expressive.claims.cases.architectures import Case
from expressive.claims.language import Question
from expressive.inputs.edges import read_edges
from expressive.inputs.flags import flag_words, listed_switches, typed, typed_rows
from expressive.inputs.network import Network
from expressive.search.bounds import Effort


def command(question: Question, case: Case, effort: Effort) -> str:
    """One line for a POSIX shell. It has the keys that were given, so a changed key means what it meant."""
    net, rival, claim = case.network, question.rival, question.formula.text
    # A leading minus would be read as a flag.
    words = ["expressive", "verify", f" {claim}" if claim.startswith("-") else claim]
    flags: dict[str, object] = {"for": question.quantifier}
    if question.where:
        flags["where"] = question.where.text
    if case.rows is not None:
        flags["rows"] = typed_rows(net, case.rows)
    if listed_switches(net):
        words.append(json.dumps(net.said))
    else:
        flags |= typed(net)
    if rival is not None:
        flags["rival"] = json.dumps(rival.said) if isinstance(rival, Network) else rival
    if question.networks:
        flags["networks"] = json.dumps(question.networks, default=_as_data)
    return shlex.join(words + flag_words(flags | effort.changed()))


def _as_data(value: object) -> object:
    """A value of a named network's key that JSON lacks: an array, a networkx graph, a decimal or a path."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "edges"):
        return read_edges(value, MAX_PATCHES).pairs.tolist()
    return str(value)
