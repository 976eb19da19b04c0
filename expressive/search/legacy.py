"""Evidence for the rules that still run on JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from expressive.checker import facts
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.legacy.bridge import replayed
from expressive.checker.proof import DenseEvidence, Evidence, Facts, derive, expect


@dataclass(frozen=True)
class LegacyEvidence(Evidence):
    def conclude(self, graph: Graph) -> Iterable[facts.Fact]:
        return replayed(graph, import_module("expressive.analysis.encoding").encode(self))


@dataclass(frozen=True)
class LegacyDense(DenseEvidence):
    def confirm(self, graph: Graph) -> None:
        list(replayed(graph, import_module("expressive.analysis.encoding").encode(self)))

    def conclude(self, graph: Graph) -> Iterable[facts.Fact]:
        own: Any = self
        if self.rule == "span":
            return [facts.RankAtMost(own.value, own.rows, own.weights)]
        if own.of == "derivatives":
            on_grid = graph.is_circuit or (own.features.sum(axis=2) == 1).all()
            return [(facts.DimensionAtLeast if on_grid else facts.RealDimensionAtLeast)(len(own.columns))]
        if own.of == "scores":
            return [facts.RankAtLeast(len(own.row_inputs), own.rows, own.weights)]
        templates = GivenTemplates(own.block, np.array(own.templates, dtype=object))
        return [facts.TemplateRankAtLeast(len(own.row_inputs), own.rows, own.weights, templates)]


def later(graph: Graph, make: Callable[[], Evidence]) -> Callable[[], Facts]:
    def prove() -> Facts:
        evidence = make()
        return expect(graph, evidence) if isinstance(evidence, DenseEvidence) else derive(graph, evidence)

    return prove
