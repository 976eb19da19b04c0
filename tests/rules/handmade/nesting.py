"""Evidence that holds evidence about another network."""

from .. import adapter
from ..subject import Subject
from .comparing import comparisons
from .matrices import minors
from .parts import PRIME
from .trees import cuts, diagonal


def nested(subject, partitions):
    """The rules that hand evidence on to another network."""
    rng, layers = subject.rng, len(subject.net.channels)
    for rows in partitions:
        upper = [{"rule": "counting", "rows": rows}, *cuts(subject, [rows])]
        routed = diagonal(rows, 0, 2)
        lower = [routed, *minors(subject, [rows]), *comparisons(subject, [rows])]
        for inner in (upper[0], rng.choice(upper), routed):
            before = {"network": subject.net.replace(output_activation=None).describe(), "evidence": [inner]}
            yield {"rule": "activated", "rows": rows, "before": before}
        for limit, scale in (("relu", 1), ("linear", -1), ("relu", -1), ("linear", 1)):
            inside = {
                "network": adapter.limit_of(subject.net, [limit] * layers),
                "evidence": [rng.choice(lower)],
            }
            yield {"rule": "limit", "limit": inside, "scales": [scale] * len(subject.shapes)}
        for side in (2, 3, 4):
            submatrix = [list(range(side)), list(range(side)), PRIME]
            options = {"layer": rng.randrange(layers), "channels": rng.choice([1, 2]), "submatrix": submatrix}
            yield {
                "rule": "narrow",
                "rows": rows,
                "bounds": [rng.choice([upper[0], rng.choice(upper)])],
                **options,
            }


def maps_of_weights(subject, partitions, other):
    """Each slot of one network takes the matrices of the same slot of the other, tap for tap."""
    kernel = subject.rng.choice([subject.net, other]).get("kernel", 1)
    taps = list(range(kernel ** len(subject.net.shape))) if isinstance(kernel, int) else [0]
    last = len(subject.shapes) - 1
    places = [[[slot, None, [0] if slot == last else taps, 0, 0, 1]] for slot in range(last + 1)]
    embedded = {"rule": "embed", "places": places, "patches": None, "rows": None}
    yield embedded | {"inner": {"network": other.describe(), "evidence": []}}
    inner = Subject(other)
    for item in minors(inner, partitions[:1]):
        order = subject.rng.choice([None, None, list(range(subject.size))[::-1]])
        rows = partitions[0] if order is None else sorted(order[patch] for patch in partitions[0])
        inside = {"network": other.describe(), "evidence": [item]}
        yield embedded | {"inner": inside, "patches": order, "rows": rows}


MAKERS = [nested]
