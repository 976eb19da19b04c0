"""A judge for each class of facts, which holds a fact against brute force.

A fact about all weights must hold for every trial. A fact about some weights needs a witness, which may come
from a random search, from the evidence or from the analyzer, since the forward pass confirms it in any case.

A judge raises `Refuted`, or else returns whether it put the fact to a test. It does not when the fact says
nothing, such as a rank of at least 0, or is too large to run.
"""

from contextlib import suppress
from functools import cached_property
from itertools import chain, product
from math import prod
from types import SimpleNamespace

import brute
import flint
import mutation
import numpy as np
from colours import tells_all_inputs_apart

import expressive
from expressive import ExpressiveError, Network

from . import adapter, family
from .subject import BALL_BITS, SAMPLE_SIDE, WHOLE_ENTRIES, Subject, Trial, is_zero, rank

SEARCHED = 400  # Weights that are drawn before a fact is said to have no witness.
REALIZED_ENTRIES, REALIZED_CHANNELS = 32, 70
JACOBIAN_SIDE = 40


class Refuted(Exception):
    pass


def demand(condition, fault):
    if not condition:
        raise Refuted(fault)


class Court(Subject):
    """A subject that remembers the work which several facts need."""

    def __init__(self, net):
        super().__init__(net)
        self.witnesses = [trial for trial in self.trials if "F" not in trial.weights]
        self.verdicts, self.dimensions, self.constructed = {}, {}, {}

    def judge(self, fact, item):
        is_known = fact.kind not in ("RankInBox", "ShallowBox") and repr(fact) in self.verdicts
        if not is_known:
            with flint.ctx.workprec(BALL_BITS):
                self.verdicts[repr(fact)] = JUDGES[fact.kind](self, fact, item)
        return self.verdicts[repr(fact)]

    @cached_property
    def wider(self):
        """Trials at other widths, for facts that hold whatever the channels."""
        with suppress(ExpressiveError):
            return Subject(self.net.with_channels(6)).trials[:4]
        return []

    @cached_property
    def members(self):
        return [Subject(net) for net in family.members(self.net)]

    def known_dimension(self, real, with_features):
        """None if the Jacobian is too large."""
        inputs = self.parameters + self.templates**2 if real else self.entries
        if inputs > WHOLE_ENTRIES or min(self.parameters, inputs * self.net.outputs) > JACOBIAN_SIDE:
            return None
        if (real, with_features) not in self.dimensions:
            if real:
                points = self.real_inputs(self.size, inputs)
            else:
                points = self.one_hot(self.random_inputs(self.size, inputs))
            self.dimensions[real, with_features] = self.dimension(points, with_features)
        return self.dimensions[real, with_features]


def weights_in(item):
    """The weights that an item holds, in their order."""
    return [
        part for part in mutation.parts(item) if isinstance(part, dict) and {"layers", "output"} <= set(part)
    ]


# Ranks


def rank_at_least(court, fact, item):
    """On a sampled grid, only a low rank for weights that are not given can be judged."""
    is_sampled = court.entries > WHOLE_ENTRIES
    if fact.rank == 0 or (is_sampled and (fact.weights is not None or fact.rank > SAMPLE_SIDE // 3)):
        return False
    if fact.weights is not None:
        demand(court.allows(fact.weights), "these weights are not short")
        found = Trial(court, fact.weights).rank(fact.rows)
        demand(found >= fact.rank, f"these weights have the rank {found}")
        return True
    if not any(trial.rank(fact.rows) >= fact.rank for trial in court.witnesses):
        demand(fact.rank <= court.side(fact.rows), "the matrix is smaller")
        candidates = filter(None, _candidates(court, fact.rows, item))
        trials = (Trial(court, weights) for weights in candidates if court.allows(weights))
        found = next((trial for trial in trials if trial.rank(fact.rows) >= fact.rank), None)
        demand(found, "no weights were found that reach this rank")
        court.witnesses.append(found)
    return True


def _candidates(court, rows, item):
    yield adapter.compared_weights(item, court.shapes)
    yield adapter.witness(court.net, rows)
    if any(name in str(court.keys) for name in brute.SMOOTH):
        # On large features, most smooth activations are nearly ReLU.
        with suppress(ExpressiveError):
            rectified = adapter.witness(court.net.replace(activation="relu"), rows)
            yield rectified and rectified | {"F": (2**20 * np.eye(court.templates, dtype=int)).tolist()}
    yield from court.drawn_weights(SEARCHED)


def rank_at_most(court, fact, item):
    trials = court.trials if fact.weights is None else [Trial(court, fact.weights)]
    if court.entries > WHOLE_ENTRIES:
        trials = trials[:1] if fact.rank < SAMPLE_SIDE else []
    if fact.rank >= court.side(fact.rows) or not trials:
        return False
    if fact.weights is None and court.entries <= WHOLE_ENTRIES:
        # Random weights seldom reach the largest rank of a rectifier, and constructed ones often do.
        trials = [*trials, *_constructed(court, fact.rows)]
    found = max(trial.rank(fact.rows) for trial in trials)
    demand(found <= fact.rank, f"some weights have the rank {found}")
    return True


def _constructed(court, rows):
    if rows not in court.constructed:
        weights = adapter.witness(court.net, rows)
        court.constructed[rows] = [Trial(court, weights)] if weights else []
    return court.constructed[rows]


def real_rank_at_most(court, fact, item):
    """On the grid, and on random real inputs, one more on each side than the bound."""
    on_grid = rank_at_most(court, fact, item)
    if fact.rank >= SAMPLE_SIDE:
        return on_grid
    sides = [court.real_inputs(n, fact.rank + 1) for n in (len(fact.rows), court.size - len(fact.rows))]
    demand(rank(court.trials[0].matrix(fact.rows, *sides)) <= fact.rank, "real inputs give a higher rank")
    return True


def template_rank_at_least(court, fact, item):
    """Every choice of a template for each block is run."""
    grid = [side // size for side, size in zip(court.net.shape, fact.block)]
    if fact.rank == 0 or len(fact.templates) ** prod(grid) > WHOLE_ENTRIES:
        return False
    templates = np.frompyfunc(brute._number, 1, 1)(np.array(fact.templates, dtype=object))
    templates = templates.reshape(-1, *fact.block, court.templates)
    inputs = []
    for choice in product(templates, repeat=prod(grid)):
        image = np.empty((*court.net.shape, court.templates), dtype=object)
        for corner, template in zip(np.ndindex(*grid), choice):
            image[tuple(slice(at * size, (at + 1) * size) for at, size in zip(corner, fact.block))] = template
        inputs.append(image.reshape(court.size, -1))
    tensor = Trial(court, fact.weights).scores(inputs)[:, 0].reshape([len(templates)] * prod(grid))
    rows = sorted(fact.rows)
    found = rank(np.moveaxis(tensor, rows, range(len(rows))).reshape(len(templates) ** len(rows), -1))
    demand(found >= fact.rank, f"these templates give the rank {found}")
    return True


def too_narrow(court, fact, item):
    """The other layers get 8 channels, in place of any number."""
    side = len(fact.submatrix[0])
    if side > court.side(fact.rows) or court.entries > WHOLE_ENTRIES:
        return False
    widths = [fact.channels if layer == fact.layer else 8 for layer in range(len(court.net.channels))]
    narrow = Subject(court.net.with_channels(widths))
    constructed = adapter.witness(narrow.net, fact.rows)
    trials = narrow.trials[:3] + ([Trial(narrow, constructed)] if constructed else [])
    demand(all(trial.rank(fact.rows) < side for trial in trials), "a narrow network reaches the rank")
    return True


# Dimensions


def dimension_at_least(court, fact, item):
    found = court.known_dimension(real=fact.kind.startswith("Real"), with_features=False)
    demand(found is None or found >= fact.dimension, f"the Jacobian has the rank {found}")
    return found is not None and fact.dimension > 0


def dimension_at_most(court, fact, item):
    """On the grid the bound also covers an F that varies."""
    real = fact.kind.startswith("Real")
    found = court.known_dimension(real, with_features=not real)
    demand(found is None or found <= fact.dimension, f"the Jacobian has the rank {found}")
    return found is not None


# Universality


def universal(court, fact, item):
    net = _before_output_activation(court.net)
    if court.entries > WHOLE_ENTRIES:
        return False
    demand(tells_all_inputs_apart(adapter.build(net)), "two inputs have the same score for all weights")
    if court.entries > REALIZED_ENTRIES or fact.channels > REALIZED_CHANNELS or adapter.build(net).is_smooth:
        return court.entries > 1
    return _realizes_all(adapter.widened(net, fact.channels))


def widths_suffice(court, fact, item):
    return court.entries <= REALIZED_ENTRIES and _realizes_all(_before_output_activation(court.net))


def _before_output_activation(net):
    """The network without it, once it is seen to be large and of both signs far from 0."""
    if "output_activation" not in net:
        return net
    activation = brute._function(net["output_activation"], "z")
    ends = activation(np.array([flint.fmpq(-(10**30)), flint.fmpq(10**30)], dtype=object))
    demand(min(ends) < -(10**9) and max(ends) > 10**9, "the output activation misses some numbers")
    return net.replace(output_activation=None)


def _realizes_all(net):
    """Weights for a random tensor and for one that has no small decomposition, or channels that span all.

    Two tensors stand for all. With several scores, one alone is realized, and the weights and the last
    channels are counted.
    """
    alone = Subject(net.replace(outputs=1))
    dense = np.reshape(alone.rng.choices(range(-9, 10), k=alone.entries), [alone.templates] * alone.size)
    one_patch_is_off = (np.indices(dense.shape).sum(axis=0) == 1).astype(int)
    is_realized = all(_is_realized(alone, tensor) for tensor in (dense, one_patch_is_off))
    demand(is_realized or _channels_span(alone), "no weights were found for some tensor at these widths")
    if net.outputs > 1:
        demand(Subject(net).parameters >= net.outputs * alone.entries, "there are too few weights")
        demand(
            net.channels[-1] + net.output_bias >= min(net.outputs, alone.entries), "the scores are dependent"
        )
    return True


def _is_realized(subject, tensor):
    found = expressive.realize(subject.net, tensor)
    if not found.realizable or found.network.channels != subject.net.channels:
        return False
    return is_zero(Trial(subject, found.weights.describe()).tensor - tensor.astype(object))


def _channels_span(subject):
    """If the last channels span all functions of the input, the output map gives any tensor."""
    inputs = subject.one_hot(subject.random_inputs(subject.size, subject.entries))
    trials = (Trial(subject, weights) for weights in subject.drawn_weights(16))
    return any(rank(trial.run.root(trial.patches(inputs))) == subject.entries for trial in trials)


def bound_trials(fact, trials):
    """The trials as the fact sees them: without the output activation, unless it binds that too."""
    if fact.binds_output:
        return trials
    return [trial.before_output_activation() for trial in trials]


def related_scores(court, fact, item):
    demand(len(set(map(tuple, fact.inputs))) == len(fact.inputs), "an input is repeated")
    demand(fact.inputs and all(fact.coefficients), "every tensor has this property")
    for trial in bound_trials(fact, [*court.trials[:8], court.trials[-1], *court.wider]):
        total = np.array(fact.coefficients, dtype=object) @ trial.on_templates(fact.inputs)
        demand(is_zero(total), "some weights break the relation")
    return True


def no_interaction(court, fact, item):
    demand(court.templates > 1 and fact.patches, "every tensor has this property")
    if court.entries > WHOLE_ENTRIES:
        return False
    for trial in bound_trials(fact, [*court.trials, *court.wider]):
        difference = trial.tensor
        for patch in fact.patches:
            difference = np.diff(difference, axis=patch)
        demand(is_zero(difference), "some weights make the patches interact")
    return True


def contains(outer, fact, item):
    """The map of `contains` must give the same scores. Without one, only the ranks are compared."""
    try:
        court = Court(Network(**fact.other).replace(weight_bits=None))  # A map serves any real weights.
    except ExpressiveError:
        return False
    if court.entries > WHOLE_ENTRIES:
        return False
    demand((outer.size, outer.templates) == (court.size, court.templates), "the networks have other inputs")
    found = expressive.contains(outer.net, court.net)
    for trial in court.trials[:3]:
        if found.map is not None:
            image = Trial(outer, found.apply(trial.weights).describe())
            demand(is_zero(image.tensor - trial.tensor), "the map of weights gives other scores")
        else:
            demand(found.contains is not False, "`contains` sets the networks apart")
            for rows in (range(0, court.size, 2), range(court.size // 2)):
                reached = SimpleNamespace(rank=trial.rank(rows), rows=frozenset(rows), weights=None)
                rank_at_least(outer, reached, {})
    return True


# Boxes. A fact does not hold its box, so the corners are the two sets of weights in the evidence.


def _points(court, item):
    """Both corners, other vertices of the box, and points inside."""
    lower, upper = (_flat(court, weights) for weights in weights_in(item))
    demand(all(low < high for low, high in zip(lower, upper)), "the box has no volume")
    shares = [lambda: 0, lambda: 1]
    shares += [lambda: court.rng.randint(0, 1)] * 6 + [lambda: flint.fmpq(court.rng.randint(1, 96), 97)] * 2
    for share in shares:
        point = iter([low + share() * (high - low) for low, high in zip(lower, upper)])
        yield Trial(court, court.weights(point.__next__))


def _flat(court, weights):
    run = brute.Pass(court.keys, weights)
    *layers, [output] = court.shapes
    matrices = [
        run.matrix(slot, k, shape) for slot, shapes in enumerate(layers) for k, shape in enumerate(shapes)
    ]
    return [entry for matrix in [*matrices, run.output_matrix(output)] for entry in matrix.flat]


def rank_in_box(court, fact, item):
    if court.entries > WHOLE_ENTRIES:
        return False
    for trial in _points(court, item):
        found = trial.rank(fact.rows)
        is_inside = fact.lower <= found and (fact.upper is None or found <= fact.upper)
        demand(is_inside, f"a point of the box has the rank {found}")
        demand(family.felt_patches(trial.tensor) >= fact.patches, "a point of the box feels fewer patches")
    return True


def _is_pattern(tensor):
    """Two values, of which the higher is taken exactly when some patches all show template 1."""
    high = (tensor == tensor.max()).astype(int).astype(object)
    return len(set(tensor.flat)) == 2 and family.is_product(high)


# What one shallow channel computes, or two for a pattern. Its values are not negative, but its weight may be.
SHAPES = {
    "dead": family.is_constant,
    "additive": lambda tensor: family.has_one_sign(tensor) and family.is_sum(tensor),
    "product": lambda tensor: family.has_one_sign(tensor) and family.is_product(tensor),
    "order": lambda tensor: family.has_one_sign(tensor) and family.is_maximum(abs(tensor)),
    "pattern": _is_pattern,
}


def shallow_box(court, fact, item):
    if court.entries > WHOLE_ENTRIES:
        return False
    for trial in _points(court, item):
        demand(SHAPES[fact.shape](trial.tensor), "a point of the box is not shallow")
        feels_all = family.felt_patches(trial.tensor) == court.size
        demand(feels_all or not fact.feels_every_patch, "a point of the box ignores a patch")
    return True


# Families. Only their first members can be run, each on a slice of its grid.


def _slices(member, weights, count=None):
    """The last channels and the first score, where a few patches vary and the others are fixed."""
    count = count or min(member.size, 4 if member.templates < 3 else 3)
    start = member.rng.randrange(member.size - count + 1)
    free = member.rng.choice([range(start, start + count), member.rng.sample(range(member.size), count)])
    # Under a maximum, a random background nearly always hides the patches that vary.
    uniform = [member.rng.randrange(member.templates)] * member.size
    background = member.rng.choice([uniform, member.random_inputs(member.size, 1)[0]])
    inputs = np.tile(background, (member.templates**count, 1))
    inputs[:, free] = member.random_inputs(count, member.templates**count)
    trial, shape = Trial(member, weights), [member.templates] * count
    return [channel.reshape(shape) for channel in trial.run.root(trial.patches(member.one_hot(inputs))).T]


FORMS = {
    "constant": family.is_constant,
    "additive": family.is_sum,
    "maximum": family.is_maximum,
    "product": lambda tensor: family.has_one_sign(tensor) and family.is_product(tensor),
    "signed": family.is_product,
}


def shallow_form(court, fact, item):
    """No one member refutes "boundedly many terms". By the proof, each last channel is one term."""
    for member in [court, *court.members]:
        for weights in member.drawn_weights(5):
            demand(all(map(FORMS[fact.form], _slices(member, weights))), "a last channel has another form")
    return True


def polynomial_rank(court, fact, item):
    """No one member refutes a growth. By the proof, no term has more patches than the layers can gather."""
    member, count = [court, *court.members][-1], family.most_patches_in_a_term(court.net) + 1
    if count > member.size or member.templates**count > 81:
        return False
    for weights in member.drawn_weights(3):
        channels = _slices(member, weights, count)
        demand(all(map(family.has_no_joint_term, channels)), f"{count} patches meet in one term")
    return True


def not_additive(court, fact, item):
    """The score is a combination of the last channels, so one of them must not be a sum."""
    if fact.in_family and len(court.members) < 2:
        return False
    subject = court.members[1] if fact.in_family else court
    channels = chain.from_iterable(_slices(subject, weights) for weights in subject.drawn_weights(SEARCHED))
    demand(not all(map(family.is_sum, channels)), "no weights were found under which two patches interact")
    return True


def exponential_rank(court, fact, item):
    """No one member refutes growth. A larger one must have a last channel that is of no shallow form."""
    if len(court.members) < 2:
        return False
    member, forms = court.members[1], list(FORMS.values())
    for weights in member.drawn_weights(SEARCHED):
        forms = [form for form in forms if all(map(form, _slices(member, weights)))]
        if not forms:
            return True
    raise Refuted("all the weights that were tried give last channels of one shallow form")


JUDGES = {
    "RankAtLeast": rank_at_least,
    "TrueOnDiagonal": rank_at_least,  # The diagonal itself is judged through the output activations on it.
    "RankAtMost": rank_at_most,
    "RealRankAtMost": real_rank_at_most,
    "TemplateRankAtLeast": template_rank_at_least,
    "TooNarrow": too_narrow,
    "DimensionAtLeast": dimension_at_least,
    "RealDimensionAtLeast": dimension_at_least,
    "DimensionAtMost": dimension_at_most,
    "RealDimensionAtMost": dimension_at_most,
    "Universal": universal,
    "WidthsSuffice": widths_suffice,
    "RelatedScores": related_scores,
    "NoInteraction": no_interaction,
    "Contains": contains,
    "RankInBox": rank_in_box,
    "ShallowBox": shallow_box,
    "ShallowForm": shallow_form,
    "PolynomialRank": polynomial_rank,
    "NotAdditive": not_additive,
    "ExponentialRank": exponential_rank,
}
