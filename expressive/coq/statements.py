"""A certificate's statement as claims in Coq, each proved by one theorem of Certificates.v or Claims.v.

The words and the propositions are the only part of an export that its reader must trust, or read.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from expressive.checker.description.description import Description
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Facts, Statement
from expressive.checker.rules.box import Box
from expressive.checker.statements.all_of import AllOf
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.depth import DepthVerdict
from expressive.checker.statements.quantities import Rank
from expressive.checker.statements.rival import ShallowChannelsInABox
from expressive.coq import reach
from expressive.coq.coverage import RULES
from expressive.coq.tree import CoqTree, as_tree, listing, literal, refusal
from expressive.coq.witnesses import box_terms, minor_term, search_minor
from expressive.errors import ExpressiveError

RUN = "ltac:(by_computation)"
WITH_F = "forall (R : realFieldType) (F : features R), invertible (templates net) F ->"


class Definition(NamedTuple):
    name: str
    kind: str
    term: str
    words: str


class CoqClaim(NamedTuple):
    words: str
    proposition: str
    proof: str


class Translation:
    """Turns statements into claims, and collects the definitions that they mention."""

    def __init__(self, facts: Facts) -> None:
        self.tree, self.evidence = as_tree(facts.graph), facts.evidence
        self.is_polynomial = facts.graph.is_polynomial
        self.definitions: list[Definition] = []
        self.define("net", "network", self.tree.term, f"The network has {self.tree.words}.")

    def claims(self, statement: Statement) -> Iterator[CoqClaim]:
        match statement:
            case AllOf(parts) if all(part.facts is None for part in parts):
                for part in parts:
                    yield from self.claims(part.statement)
            case AllOf():
                raise self.refusal("statements about another network are not exported")
            case Bounded(Rank(real=False) as rank, lower, upper):
                yield from self.rank(rank, lower, upper)
            case Bounded(ShallowChannelsInABox(rival), upper=1):
                yield self.box(_rival(rival))
            case Bounded(quantity):
                raise self.refusal(f"this bound of the kind `{quantity.kind}` is not exported")
            case DepthVerdict():
                if statement.at_this_size or statement.rank_growth:
                    self.leave_out("Any verdict at this size, or on how slowly the rank grows,")
                yield from self.family(statement)
                yield from self.channels(statement)
            case _:
                raise self.refusal(f"statements of the kind `{statement.kind}` are not exported")

    def refusal(self, cause: str) -> ExpressiveError:
        """The cause, and then how much the library has of each rule of the evidence."""
        for rule in sorted({item.rule for item in self.evidence}):
            if rule not in RULES:
                cause += f". The rule `{rule}` is not formalized"
            else:
                cause += f". The rule `{rule}` is formalized only for {RULES[rule].scope}"
        return refusal(cause)

    def define(self, stem: str, kind: str, term: str, words: str) -> str:
        """Add a definition and return its name: the stem, with a number if the stem is taken."""
        earlier = sum(other.name.rstrip("0123456789") == stem for other in self.definitions)
        self.definitions.append(Definition(f"{stem}{earlier + 1}" if earlier else stem, kind, term, words))
        return self.definitions[-1].name

    def leave_out(self, subject: str) -> None:
        """Say beside the network's definition that the script does not prove this."""
        net = self.definitions[0]
        words = f"{net.words} {subject} is in the certificate, but not proved here."
        self.definitions[0] = net._replace(words=words)

    def define_rows(self, rows: Set[int]) -> str:
        return self.define("rows", "pred nat", f"among {listing(sorted(rows))}%num", "The row patches.")

    def define_minor(self, weights: Weights, minor: str) -> tuple[str, str, str]:
        """Define F, the weights and the minor, and return their three names."""
        addressed = "Weights: the address of each node, and the matrix that reads it."
        inverted = "Part of the proof: the inputs of a minor, and its inverse modulo a prime."
        return (
            self.define("given_F", "seq (seq Q)", self.tree.features(weights), "The matrix F."),
            self.define("given_weights", "table Q", self.tree.table(weights), addressed),
            self.define("witness", "minor", minor, inverted),
        )

    def reached(self, rows: Set[int], name: str, rank: int) -> str:
        """A proof that some weights reach the rank: by the library's rules, or else by a small minor."""
        if rank <= reach.lower_bound(self.tree, rows):
            return f"(@by_rules net {name} {literal(rank)} {RUN})"
        if found := search_minor(self.tree, rows, rank):
            return f"(@by_minor net {name} {' '.join(self.define_minor(*found))} {rank} {RUN})"
        raise self.refusal("neither the library's rules nor a small minor reach its lower bound on the rank")

    def rank(self, rank: Rank, lower: int, upper: int) -> Iterator[CoqClaim]:
        rows, weights = set(rank.rows), rank.weights
        if upper < reach.upper_bound(self.tree, rows):
            raise self.refusal("the library does not reach its upper bound on the rank")
        name, least, most = self.define_rows(rows), literal(lower), literal(upper)
        if weights is None:
            yield _for_weights(
                self.is_polynomial,
                f"the rank is at least {least}",
                f"rank_at_least (templates net) {name} (score net F w) (N.to_nat {least})",
                "rank",
                f"{name} {least} {self.reached(rows, name, lower)}",
            )
        elif lower > 0:
            if not (minor := minor_term(self.tree, rows, lower, weights)):
                raise self.refusal("no minor was found that reaches its lower bound on the rank")
            features, table, witness = self.define_minor(weights, minor)
            yield CoqClaim(
                f"With the given weights and F, the rank is at least {least}.",
                f"forall R : realFieldType, rank_at_least (templates net) {name} "
                f"(score net (features_of R {features}) (weights_of R {table})) (N.to_nat {least})",
                f"@rank_for_given_weights net {name} {features} {table} {witness} {least} {RUN}",
            )
        yield CoqClaim(
            f"With every F and for all weights, the rank is at most {most}.",
            "forall (R : realFieldType) (F : features R) w, "
            f"rank_at_most (templates net) {name} (score net F w) (N.to_nat {most})",
            f"@rank_for_all_weights net {name} {most} {RUN}",
        )

    def channels(self, statement: DepthVerdict) -> Iterator[CoqClaim]:
        if statement.shallow_channels == "infinite":
            raise self.refusal("that no number of channels suffices is not exported")
        channels, rows = statement.shallow_channels, set(statement.rows)
        if channels <= 1:
            return
        rival, name, least = _rival(statement.rival), self.define_rows(rows), literal(channels)
        rank = (channels - 1) * reach.channel_rank(rival, rows) + 1
        yield _for_weights(
            self.is_polynomial,
            f"{_shallow(rival)} needs at least {least} channels to realize or approximate the grid tensor",
            f"forall width, width < N.to_nat {least} -> out_of_reach "
            f"(shallow (templates net) {rival.operators} false (patches net) width) (score net F w)",
            "rival",
            f"{name} {rival.operators} {least} {literal(rank)} {self.reached(rows, name, rank)} {RUN}",
        )

    def family(self, statement: DepthVerdict) -> Iterator[CoqClaim]:
        """A verdict on depth efficiency is the paper's claim 4 or 5, at these channels."""
        tree, graph = self.tree, self.tree.graph
        if statement.efficiency == "unknown":
            return
        if statement.efficiency == "none" and len(graph.chain) == 1:
            self.leave_out("That this one layer has no depth efficiency")
            return
        if any(layer.reach != "local" for layer in graph.net.layers):
            raise self.refusal("its family keeps its layers, and the library's repeats the last one")
        rival, templates = _rival(statement.rival), graph.templates
        base = min(graph.channels[0], templates)
        claimed = {"complete": "Linear Product", "incomplete": "ReLU Max"}.get(statement.efficiency)
        if not (claimed == tree.operators == rival.operators and tree.is_deep and base > 1):
            raise self.refusal("its verdict on depth efficiency is not one of the paper's claims")
        sizes, sharing = listing(graph.channels), str(tree.shared).lower()
        name = self.define(
            "family",
            "nat -> network",
            f"fun L => deep {templates} {claimed} {sharing} L (repeating {sizes})",
            "The family that repeats the last layer. Its member with L hidden layers has N = 2^L patches.",
        )
        given = "In each member of the family, with every invertible F,"
        start = f"forall (R : realFieldType) (F : features R) L, 1 <= L -> invertible {templates} F ->"
        tensor, size = f"(score ({name} L) F w)", f"{base} ^ (2 ^ L.-1)"
        fails = f"out_of_reach (shallow {templates} {claimed} false (2 ^ L) width) {tensor}"
        arguments = f"R {templates} L (repeating {sizes}) {sharing} F isT"
        positive = f"(@repeating_positive {sizes} L isT)"
        if tree.pooling == "Product":
            yield CoqClaim(
                f"{given} for almost all weights, {_shallow(rival)} needs at least {base}^(N/2) channels.",
                f"{start} almost_all (fun w => forall width, width < {size} -> {fails})",
                f"fun R F L layers => product_depth_complete {arguments} layers {positive}",
            )
            return
        yield CoqClaim(
            f"{given} for some weights, {_shallow(rival)} needs at least "
            f"{base}^(N/2) / ({templates - 1} N/2 + 1) channels.",
            f"{start} exists w, forall width, width * ({templates - 1} * 2 ^ L.-1 + 1) < {size} -> {fails}",
            f"fun R F L layers => max_depth_efficient {arguments} layers {positive}",
        )
        yield CoqClaim(
            f"{given} one shallow channel realizes the grid tensor of every point of a box of weights of "
            "positive volume, and each such tensor depends on every patch.",
            f"{start} exists lower upper, on_box lower upper (fun w => "
            f"realizes (shallow {templates} ReLU Max {sharing} (2 ^ L) 1) F {tensor} /\\ "
            f"(2 <= {templates} -> forall i, i < 2 ^ L -> depends_on {templates} {tensor} i))",
            f"fun R F L _ => max_depth_incomplete {arguments} {positive}",
        )

    def box(self, rival: CoqTree) -> CoqClaim:
        boxes = [item for item in self.evidence if isinstance(item, Box) and item.shape == "order"]
        if not boxes or {self.tree.pooling, rival.pooling} != {"Max"}:
            raise self.refusal("the library has no box of this shape")
        sides, factors = box_terms(self.tree, boxes[0].lower, boxes[0].upper)
        words = "The box: the address of each node, and an interval for each weight that reads it."
        name, tensor = self.define("box", "table (Q * Q)", sides, words), "(score net one_hot w)"
        return CoqClaim(
            f"The box has positive volume. With the identity as F, one channel of {_shallow(rival)} realizes "
            "the grid tensor of each of its points. With two or more templates, it depends on every patch.",
            f"forall R : realFieldType, on_box (lower_corner R {name}) (upper_corner R {name}) (fun w => "
            f"realizes (shallow (templates net) {rival.operators} false (patches net) 1) one_hot {tensor} "
            f"/\\ (2 <= templates net -> forall i, i < patches net -> "
            f"depends_on (templates net) {tensor} i))",
            f"@twin_on_box net {factors} {rival.activation} {len(self.tree.graph.chain) + 1} {name} {RUN}",
        )


def _for_weights(is_polynomial: bool, words: str, proposition: str, theorem: str, arguments: str) -> CoqClaim:
    """A claim about the weights `w`, for almost all of them or for some."""
    if is_polynomial:
        return CoqClaim(
            f"With every invertible F and for almost all weights, {words}.",
            f"{WITH_F} almost_all (fun w => {proposition})",
            f"@{theorem}_for_almost_all_weights net {arguments} {RUN}",
        )
    return CoqClaim(
        f"With every invertible F and for some weights, {words}.",
        f"{WITH_F} exists w, {proposition}",
        f"@{theorem}_for_some_weights net {arguments}",
    )


def _rival(description: Description | None) -> CoqTree:
    assert description is not None, "a verdict has a rival"
    rival = as_tree(build(description))
    if len(rival.graph.chain) > 1 or rival.shared:
        raise refusal("the library's rivals are shallow and unshared")
    return rival


def _shallow(rival: CoqTree) -> str:
    return f"an unshared shallow network with {rival.operators_in_words}"
