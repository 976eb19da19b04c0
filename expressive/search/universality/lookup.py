"""A width at which a network can look up any tensor: by gates, or else by a step for each layer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from expressive.checker.errors import Rejected
from expressive.checker.exact import Number
from expressive.checker.facts import Universal
from expressive.checker.graph.family import stack_of
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.widening import least_channels
from expressive.checker.proof import Facts
from expressive.checker.rules.lookup import (
    Lookup,
    Setting,
    SiteMask,
    Step,
    block_size,
    block_sizes,
    constant_channels,
    has_free_positions,
    heard_sites,
    lists_every_input,
    setting_of,
)
from expressive.checker.sizes.terms import M, N, Term, minimum
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.bounds import Bound, attempt
from expressive.search.closed_form import ClosedForm, Formula

MAX_CORNER_WINDOW = 64
MAX_TRIED_POSITIONS = 64

_TRIED_VALUES: tuple[Number, ...] = (1, 0, -1, 2, -2, Fraction(1, 2), Fraction(-1, 2), 4, -4, 1000, -1000)


class LookupPlan(NamedTuple):
    """Steps, and what the rule concludes from them."""

    steps: tuple[Step, ...]
    facts: Facts


def lookup(graph: Graph) -> Bound | None:
    """So many channels in every layer realize every tensor."""
    return by_gates(graph) or _by_steps(graph)


def _by_steps(graph: Graph) -> Bound | None:
    found = plan(graph)
    if found is None:
        return None
    formula = partial(_formula_of_steps, graph, found.steps)
    return _enough(found.facts, "each input gets channels that respond to it alone", formula)


def by_gates(graph: Graph) -> Bound | None:
    facts = attempt(graph, Lookup(None))
    if facts is None:
        return None
    if lists_every_input(graph):
        listed = "run of templates that may end the input" if graph.shares_weights else "input"
        return _enough(facts, f"a channel for each {listed}", None)
    copies = min(graph.outputs, graph.templates)
    channels = "a channel" if copies == 1 else f"{copies} channels"
    reason = f"{channels} for each way to give templates to all patches but one"
    if constant_channels(graph):
        reason += ", and one more that is constant"
    return _enough(facts, reason, partial(_formula_of_tree, graph))


def _enough(facts: Facts, reason: str, formula: Formula | None) -> Bound:
    [universal] = facts.of(Universal)
    return Bound(universal.channels, reason, lambda: facts, formula)


def _formula_of_tree(graph: Graph) -> ClosedForm:
    """On other patches, windows may overlap or drop some, and a pooling that is idle here may be applied."""
    stays_a_tree = graph.size > 1 and all(each.is_plain and each.branches for each in stack_of(graph).stages)
    gates = M ** (N - 1) if graph.outputs == 1 else minimum(Term(graph.outputs), M) * M ** (N - 1)
    return ClosedForm(gates + constant_channels(graph), () if stays_a_tree else (N.equals(graph.size),))


def _formula_of_steps(graph: Graph, steps: tuple[Step, ...]) -> ClosedForm:
    groups, block = least_channels(graph), max(block_sizes(graph, steps))
    return ClosedForm(Term(groups) * (Term(block) * M**N + 1), (N.equals(graph.size),))


def plan(graph: Graph) -> LookupPlan | None:
    """Steps that bring a flag of all patches to the root, if any are found."""
    if not graph.is_chain or not has_free_positions(graph):
        return None
    for listening in _ways_to_listen(graph):
        heard = heard_sites(graph, listening)
        if heard[: graph.size].all():
            steps = _choose_steps(graph, listening, heard)
            if steps and (facts := attempt(graph, Lookup(steps))):
                return LookupPlan(steps, facts)
    return None


def _ways_to_listen(graph: Graph) -> Iterator[list[Step]]:
    """Steps whose methods are still open. First every position is heard, and then only one of a last sum."""
    everything = [Step("add")] * len(graph.chain)
    yield everything
    last = next((layer for layer in reversed(graph.chain) if layer.pools), None)
    if last is None or not last.pooling.has("additive") or graph.is_tree:
        return
    real_taps = (last.linear.taps != PADDING).sum(axis=1)
    off_centre = abs(np.arange(last.linear.size) - last.linear.size // 2)
    for position in np.lexsort((off_centre, -real_taps))[:MAX_TRIED_POSITIONS].tolist():
        yield [*everything[: last.index], Step("add", position=position), *everything[last.index + 1 :]]


def _choose_steps(graph: Graph, listening: list[Step], heard: SiteMask) -> tuple[Step, ...] | None:
    """For each layer, from the patches up, one tap if that hears as much, and the cheapest method."""
    has_flag, steps = np.ones(graph.sites + 1, bool), []
    for layer, listener in zip(graph.chain, listening):
        tap = _sufficient_tap(layer.linear.taps[heard[layer.linear.span]])
        step = _cheapest_step(setting_of(layer, replace(listener, tap=tap), has_flag))
        if step is None:
            return None
        steps.append(replace(step, tap=tap, position=listener.position))
        has_flag[layer.top.span] = step.method != "add"
    return tuple(steps)


def _sufficient_tap(taps: Indices) -> int | None:
    """A column of `taps[position, tap]` that alone has every site that any column has."""
    read = set(taps.ravel().tolist()) - {PADDING}
    if len(read) > len(taps):
        return None
    return next((tap for tap, sites in enumerate(taps.T.tolist()) if read.issubset(sites)), None)


@lru_cache(maxsize=256)
def _cheapest_step(setting: Setting) -> Step | None:
    for step in _candidates(setting):
        with suppress(Rejected):
            block_size(setting, step)
            return step
    return None


def _candidates(setting: Setting) -> Iterator[Step]:
    """Those that give a flag come first, by the size of their blocks. A sum has no use for corners."""
    pairs = list(permutations(_TRIED_VALUES, 2))
    yield from (Step("and", on, off) for on, off in pairs)
    yield Step("kink")
    if max(setting.window_sizes) <= MAX_CORNER_WINDOW and not setting.pooling.has("additive"):
        yield from (Step("corners", on, off) for on, off in pairs)
    yield Step("add")
