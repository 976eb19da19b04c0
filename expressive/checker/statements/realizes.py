"""Whether a network realizes something: every grid tensor, one tensor, or all those of another network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Literal

import numpy as np

from ..arithmetic.arithmetic import EXACT, Array
from ..arithmetic.forward import grid_tensor, scores
from ..arithmetic.matrices import integer_form, matricize
from ..arithmetic.scaled import SCALED, are_equal, first_number, numerators
from ..counts import power
from ..description.description import Description
from ..errors import Rejected, require
from ..exact import Count
from ..facts import (
    Contains,
    DimensionAtLeast,
    DimensionAtMost,
    NoInteraction,
    RankAtLeast,
    RankAtMost,
    RelatedScores,
    Universal,
    WidthsSuffice,
)
from ..graph.graph import Graph
from ..graph.partition import Rows, full_rank, row_mask
from ..graph.weights import Numbers, Weights
from ..graph.widening import widening_of
from ..meter import spend
from ..operators.image import misses, misses_some_number
from ..operators.operator import Operator
from ..proof import Facts, Statement
from ..wiring.nodes import Indices
from ..words import describe_network, describe_rows, describe_tensor, spell
from .quantities import rank_allowed, rank_reached
from .tensors import Submatrix, require_grid_tensor

Invariant = RelatedScores | NoInteraction  # Something that all scores obey, whatever the channels.


class Target(ABC):
    """What is to be realized."""

    kind: ClassVar[str]

    @abstractmethod
    def name(self, graph: Graph) -> str:
        """The target in words, once it is seen to have this network's inputs."""

    @abstractmethod
    def breaks(self, invariant: Invariant) -> bool:
        """Whether it is seen not to obey the invariant, so that no channels realize it."""

    @abstractmethod
    def is_missed_by(self, activation: Operator) -> bool:
        """Whether it is seen to have an entry that this output activation never gives."""

    @abstractmethod
    def is_reached(self, facts: Facts) -> bool:
        """Whether the network's own widths are shown to realize it."""

    def shortfall(self, facts: Facts) -> str | None:
        """Why the network's own widths fall short of it, if a count shows that."""
        return None


@dataclass(frozen=True)
class EveryTensor(Target):
    """See proofs/grid.md."""

    kind = "every_tensor"

    def name(self, graph: Graph) -> str:
        if graph.outputs > 1:
            return f"every grid tensor, for each of its {graph.outputs} scores at once"
        return "every grid tensor"

    def breaks(self, invariant: Invariant) -> bool:
        return True

    def is_missed_by(self, activation: Operator) -> bool:
        return misses_some_number(activation)

    def is_reached(self, facts: Facts) -> bool:
        return has_enough_channels(facts)

    def shortfall(self, facts: Facts) -> str | None:
        graph = facts.graph
        inputs = power(graph.templates, graph.size)
        entries, functions = graph.outputs * inputs, graph.output.inputs[0]
        if graph.freedom < entries:
            return f"{graph.freedom:,} weights are too few to fit every entry freely"
        if graph.output_activation is None and functions < min(graph.outputs, inputs):
            return f"the scores are combinations of only {functions:,} functions"
        for dimension in (fact.dimension for fact in facts.of(DimensionAtMost)):
            if dimension < entries:
                return f"these channels' tensors fill at most {dimension:,} of {entries:,} dimensions"
        for rows in (fact.rows for fact in facts.of(RankAtMost)):
            rank, side = rank_allowed(facts, rows), full_rank(graph, rows)
            if rank < side:
                partition = f"with the patches {describe_rows(rows)} as rows"
                return f"{partition}, the rank is at most {rank:,}, and not {side:,}"
        return None


@dataclass(frozen=True, eq=False)
class OneTensor(Target):
    """A tensor, and the `weights` that give it if there are any. See proofs/realization.md."""

    kind = "tensor"
    tensor: Numbers
    weights: Weights | None = None

    def name(self, graph: Graph) -> str:
        require(graph.outputs == 1, "a tensor is only realized by a network with one score")
        require_grid_tensor(graph, self.tensor)
        return describe_tensor(self.tensor)

    def breaks(self, invariant: Invariant) -> bool:
        if not invariant.binds_output:
            return False
        if isinstance(invariant, RelatedScores):
            inputs, coefficients = signed_sum(invariant, self.tensor.ndim)
            return bool(np.dot(integer_form(self.tensor[tuple(inputs.T)])[0], coefficients) != 0)
        spend(5 * len(invariant.patches) * self.tensor.size)
        differences = integer_form(self.tensor)[0]
        for patch in invariant.patches:
            differences = np.diff(differences, axis=patch)
        return bool(differences.any())

    def is_missed_by(self, activation: Operator) -> bool:
        """An activation is continuous, so it gives every number between two that it gives."""
        spend(5 * self.tensor.size)
        entries = EXACT.lift(self.tensor)
        return misses(activation, entries.min()) or misses(activation, entries.max())

    def is_reached(self, facts: Facts) -> bool:
        graph, weights = facts.graph, self.weights
        if weights is None:
            return False
        require(weights.fit(graph), "the weights do not fit the network")
        # A network has no F of its own, so an F among these weights must fit into its matrices.
        require(weights.F is None or graph.absorbs_features, "the network cannot absorb the weights' F")
        return are_equal(grid_tensor(graph, weights, SCALED), SCALED.lift(self.tensor))


@dataclass(frozen=True)
class TensorsOf(Target):
    """Every grid tensor of the `other` network. Some `weights` of it may break an invariant.

    See proofs/embed.md.
    """

    kind = "network"
    other: Facts
    weights: Weights | None = None

    def name(self, graph: Graph) -> str:
        require(self.other.graph.net.weight_bits is None, "the other network has weight_bits")
        sizes = {(each.size, each.templates, each.outputs) for each in (graph, self.other.graph)}
        require(len(sizes) == 1, "the networks differ in their patches, templates or scores")
        return f"every grid tensor of the network with {describe_network(self.other.graph.net)}"

    def breaks(self, invariant: Invariant) -> bool:
        if self.weights is None or not invariant.binds_output:
            return False
        inputs, coefficients = signed_sum(invariant, self.other.graph.size)
        values = numerators(self._scores(self.weights, inputs))
        return bool(np.dot(values.astype(object), coefficients) != 0)

    def is_missed_by(self, activation: Operator) -> bool:
        """The entry is the score of the input that has template 0 everywhere."""
        if self.weights is None:
            return False
        score = self._scores(self.weights, np.zeros((1, self.other.graph.size), np.int64))
        return misses(activation, first_number(score))

    def _scores(self, weights: Weights, inputs: Indices) -> Array:
        graph = self.other.graph
        require(weights.fit(graph) and weights.F is None, "the weights do not fit the other network")
        return scores(graph, weights, list(inputs.T), SCALED)

    def is_reached(self, facts: Facts) -> bool:
        is_mapped = any(fact.other.same_as(self.other.graph.net) for fact in facts.of(Contains))
        return is_mapped or has_enough_channels(facts)

    def shortfall(self, facts: Facts) -> str | None:
        for rows in (fact.rows for fact in self.other.of(RankAtLeast)):
            reached, allowed = rank_reached(self.other, rows), rank_allowed(facts, rows)
            if reached > allowed:
                return (
                    f"that one reaches the rank {spell(reached)} with the patches {describe_rows(rows)} "
                    f"as rows, and this one at most {spell(allowed)}"
                )
        for theirs, ours in product(self.other.of(DimensionAtLeast), facts.of(DimensionAtMost)):
            if theirs.dimension > ours.dimension:
                return (
                    f"that one's tensors fill {spell(theirs.dimension)} dimensions, "
                    f"and these at most {spell(ours.dimension)}"
                )
        return None


def invariants_of(facts: Facts) -> list[Invariant]:
    return [*facts.of(RelatedScores), *facts.of(NoInteraction)]


def has_enough_channels(facts: Facts) -> bool:
    """Whether the network's own widths are known to realize every grid tensor."""
    narrowest = widening_of(facts.graph).width_of(facts.graph.channels)
    return bool(facts.of(WidthsSuffice)) or any(fact.channels <= narrowest for fact in facts.of(Universal))


def signed_sum(invariant: Invariant, patches: int) -> tuple[Indices, Array]:
    """Inputs, as the array [input, patch], and the Python integers with which their scores sum to zero."""
    if isinstance(invariant, RelatedScores):
        return np.array(invariant.inputs), np.array(invariant.coefficients, object)
    spend(patches << min(len(invariant.patches), 64))
    corners = np.array(list(product((0, 1), repeat=len(invariant.patches))))
    inputs = np.zeros((len(corners), patches), np.int64)
    inputs[:, list(invariant.patches)] = corners
    return inputs, ((-1) ** corners.sum(axis=1)).astype(object)


@dataclass(frozen=True)
class Bottleneck:
    """A `layer` with too few channels for a minor of a tensor, however wide the other layers are.

    The `facts` bound the rank of the network that has those channels there, and ample ones elsewhere.
    """

    layer: int
    facts: Facts
    rows: Rows
    minor: Submatrix

    def too_few(self, graph: Graph, integers: Numbers) -> int:
        """Those channels, once they are seen to be too few for this multiple of the tensor."""
        require(0 <= self.layer < len(graph.chain), "there is no such layer")
        channels = self.facts.graph.channels[self.layer]
        is_narrowed = self.facts.graph.net.same_as(narrowed(graph, self.layer, channels))
        require(is_narrowed, "the facts are not about this network with one narrow layer")
        row_mask(graph.size, self.rows)
        side = self.minor.confirmed_side(matricize(integers, self.rows))
        require(rank_allowed(self.facts, self.rows) < side, "the rank can reach the minor's side")
        return channels


def narrowed(graph: Graph, layer: int, channels: int) -> Description:
    """The chain with so many channels in one layer, and in the others as many as can ever be of use.

    A layer's sites are functions on M^N inputs, so more channels than that are dependent. Where sites share
    their weights or their readers, each may need channels of its own. See proofs/realization.md.
    """
    require(not graph.has_groups, "a layer has groups")
    sites = 1 if graph.is_tree and graph.templates > 1 else max(each.top.size for each in graph.chain)
    ample = sites * power(graph.templates, graph.size)
    return graph.net.at_widths([channels if each.index == layer else ample for each in graph.chain])


@dataclass(frozen=True)
class Realizes(Statement):
    """Whether the network realizes the target, with some choice of channels.

    `channels` is "own" for its own widths, "any" for some widths, or a width as in `Universal`. If it lists
    bottlenecks, it means any widths with one of those.
    """

    kind = "realizes"
    target: EveryTensor | OneTensor | TensorsOf
    holds: bool
    channels: Literal["own", "any"] | Count | tuple[Bottleneck, ...]

    def allows_short_weights(self) -> bool:
        """What no weights give, no short ones give. A bottleneck's ample widths assume real weights."""
        return not self.holds and self.channels in ("own", "any")

    def confirm(self, facts: Facts) -> str:
        target = self.target.name(facts.graph)
        match self.holds, self.channels:
            case True, "own":
                require(self.target.is_reached(facts), "the evidence does not show that the widths suffice")
                if isinstance(self.target, OneTensor):
                    return f"With the weights in the certificate, it realizes {target}."
                return f"With its own widths, it realizes {target}."
            case True, int(channels):
                _require_enough(facts, channels)
                return f"With {widening_of(facts.graph).words(channels, spell)}, it realizes {target}."
            case False, "any":
                require(self._broken_invariant(facts), "no invariant of the network is broken")
                return f"No number of channels realizes {target}."
            case False, "own":
                why = self._broken_invariant(facts) or self.target.shortfall(facts)
                require(why, "the evidence does not show that the widths fall short")
                return f"With its own widths, it does not realize {target}, since {why}."
            case False, tuple(bottlenecks) if isinstance(self.target, OneTensor):
                least = least_widths(facts.graph, self.target.tensor, bottlenecks)
                return f"For {target}, the layers need at least {', '.join(map(spell, least))} channels."
        raise Rejected("no rule speaks of these channels")

    def _broken_invariant(self, facts: Facts) -> str | None:
        for invariant in filter(self.target.breaks, invariants_of(facts)):
            return with_place(invariant, _described(invariant))
        activation = facts.graph.output_activation
        if activation and self.target.is_missed_by(activation):
            return f"its output activation {activation.name} never gives some of the entries"
        return None


def with_place(invariant: Invariant, words: str) -> str:
    """The words for an invariant, which must say so if it only holds before the output activation."""
    return words if invariant.binds_output else f"before the output activation, {words}"


def _described(invariant: Invariant) -> str:
    if isinstance(invariant, NoInteraction):
        if len(invariant.patches) == 1:
            return f"its score never depends on patch {invariant.patches[0]}"
        return f"the patches {describe_rows(invariant.patches)} never all meet in one term of its score"
    if len(invariant.inputs) == 1:
        return "it gives one input the score 0 for all weights"
    if len(invariant.inputs) == 2 and sum(invariant.coefficients) == 0:
        return "it gives two inputs the same score for all weights"
    return f"the scores of {len(invariant.inputs):,} inputs obey one linear equation for all weights"


def _require_enough(facts: Facts, channels: int) -> None:
    can_be_had = widening_of(facts.graph).rounded_up(channels) == channels
    require(can_be_had, "the groups do not divide the channels, or no factor gives them")
    enough = any(fact.channels <= channels for fact in facts.of(Universal))
    require(enough, "the evidence does not show that these channels suffice")


def least_widths(graph: Graph, tensor: Numbers, bottlenecks: tuple[Bottleneck, ...]) -> list[int]:
    """For each layer, the channels that the bottlenecks show it to need."""
    least, integers = [1] * len(graph.channels), integer_form(tensor)[0]
    for bottleneck in bottlenecks:
        needed = bottleneck.too_few(graph, integers) + 1
        least[bottleneck.layer] = max(least[bottleneck.layer], needed)
    return least
