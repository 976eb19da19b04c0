"""Mutants of a certificate, for tests that the checker rejects whatever is false."""

import copy
import random
from functools import reduce
from operator import getitem

from expressive import ExpressiveError, Network, checker

SWAPS = {
    "pooling": ["product", "max", "average", "sum", "min(a, b)"],
    "activation": ["linear", "relu", "abs(z)", "max(z, z/10)"],
    "of": ["weights", "almost-all", "best"],
    "efficiency": ["complete", "incomplete", "none", "unknown"],
    "join": ["sum", "product", "max", "concat"],
    "prime": [1, 4, 2_097_151, 561],
}
NETWORK_KEYS = {"bias": True, "output_bias": True, "kernel": 2, "geometry": "mirror", "stride": 2}
JUNK = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    "",
    "x",
    "1/0",
    "-3/7",
    "9" * 4000,
    [],
    [[]],
    [None],
    {},
    {"rule": "core"},
]


def places(data, path=()):
    yield path, data
    entries = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in entries:
        yield from places(value, (*path, key))


def changed(data, path, value):
    if not path:
        return value
    clone = copy.copy(data)
    clone[path[0]] = changed(data[path[0]] if path[1:] else None, path[1:], value)
    return clone


def _near(key, value):
    if key in SWAPS:
        yield from (other for other in SWAPS[key] if other != value)
    if isinstance(value, bool) or value is None:
        yield from (other for other in (True, False, None) if other is not value)
    elif isinstance(value, int):
        yield from {value + 1, value - 1, 0, 2 * value, -value} - {value}
    elif isinstance(value, str) and value.isdigit() and len(value) < 4000:
        yield from sorted({str(int(value) + 1), str(abs(int(value) - 1)), "infinite"} - {value})
    elif isinstance(value, str) and "/" in value:
        yield from (0, value.partition("/")[0], f"{value}0", f"-{value}")
    elif isinstance(value, list) and value:
        yield from (value[1:], [*value, value[0]], [value[-1], *value[1:]], value[::-1])


def mutants(certificate, most=300, seed=0):
    """Certificates that differ in one place. Every field is changed; long arrays are sampled."""
    rng, fields = random.Random(seed), {}
    for path, value in places(certificate):
        changes = [(path, other) for other in _near(path[-1] if path else None, value) if other != value]
        fields.setdefault(_field(path), []).extend(changes)
    if "network" in certificate:
        fields["network"] = [(("network", key), value) for key, value in NETWORK_KEYS.items()]
    for changes in fields.values():
        for path, value in rng.sample(changes, min(len(changes), max(5, most // len(fields)))):
            yield changed(certificate, path, value)


def parts(data):
    """The data, and everything inside it."""
    return [value for _, value in places(data)]


def random_mutant(data, donor, rng):
    """The data with one place changed: to a value near its own, or to one that the donor has in that field.

    Each field is as likely as any other, however many places it has.
    """
    own, given = _by_field(data), _by_field(donor)
    field = rng.choice([field for field in own if field != _field(())])
    path, value = rng.choice(own[field])
    options = list(_near(path[-1], value))
    if field in given and (not options or rng.random() < 0.3):
        options = [other for _, other in given[field]]
    return changed(data, path, rng.choice(options)) if options else data


def _by_field(data):
    fields = {}
    for path, value in places(data):
        fields.setdefault(_field(path), []).append((path, value))
    return fields


def _field(path):
    return tuple(key for key in path if isinstance(key, str)), len(path)


def survivors(certificate, **options):
    """The mutants and the junk that the checker accepts. A test must confirm each one's statement."""
    assert checker.check(certificate).valid, checker.check(certificate)
    tried = [*mutants(certificate, **options), *junk(certificate, options.get("most", 200) // 2)]
    return [mutant for mutant in tried if _is_accepted(mutant)]


def _is_accepted(certificate):
    verdict = checker.check(certificate)
    assert verdict.statement if verdict.valid else verdict.reason
    return verdict.valid


def survivors_at(certificate, path, **options):
    """The same, with only the part at this path changed."""
    part = reduce(getitem, path, certificate)
    tried = (changed(certificate, path, mutant) for mutant in mutants(part, **options))
    return [mutant for mutant in tried if checker.check(mutant).valid]


def junk(certificate, count=100, seed=0):
    """Certificates with a value of the wrong kind somewhere."""
    rng = random.Random(seed)
    paths = [path for path, _ in places(certificate)]
    weights = [1 / 3 ** len(path) for path in paths]
    changes = [(path, rng.choice(JUNK)) for path in rng.choices(paths, weights, k=count)]
    # The judge would read a bare constant as a float, so as an operator it is spelt with a variable.
    operators = {"pooling": "(0*a - 3)/7", "activation": "(0*z - 3)/7"}
    return [
        changed(
            certificate,
            path,
            next((operators[k] for k in operators if k in path), value) if value == "-3/7" else value,
        )
        for path, value in changes
    ]


def bound_of(statement):
    """A bound's two ends and the fields of its quantity, in one table. `kind` is the quantity's."""
    return statement | statement["quantity"]


def is_network(description):
    """The checker also reads idle layers above a single position, which the analyzer refuses."""
    try:
        Network(**description)
    except ExpressiveError:
        return False
    return True
