"""Evidence for and against universality."""

from itertools import combinations


def recoveries(subject, partitions):
    for position in range(3):
        yield {"rule": "recovery", "position": position}
    if "output_activation" in subject.net:
        keys = subject.net.replace(output_activation=None).describe()
        for item in ({"rule": "recovery", "position": 0}, {"rule": "lookup", "steps": None}):
            yield {"rule": "activated", "rows": None, "before": {"network": keys, "evidence": [item]}}


def lookups(subject, partitions):
    rng = subject.rng
    yield {"rule": "lookup", "steps": None}
    for method, on, off in [("and", 1, 0), ("and", 0, 1), ("kink", 0, 1), ("corners", 1, 0)]:
        step = {"method": method, "on": on, "off": off, "tap": None, "position": None}
        yield {"rule": "lookup", "steps": [step] * len(subject.net.channels)}
    for _ in range(6):
        on, off = rng.choice([(1, 0), (1, 0), (0, 1), (1, -1), (2, 1)])
        steps = [
            {"method": rng.choice(["add", "kink", "and", "and", "corners"]), "on": on, "off": off}
            | {"tap": rng.choice([None, None, None, 0, 1]), "position": rng.choice([None, None, None, 0, 1])}
            for _ in subject.net.channels
        ]
        yield {"rule": "lookup", "steps": steps}


def invariants(subject, partitions):
    rng, patches = subject.rng, range(subject.size)
    subsets = [list(chosen) for size in (1, 2, 3, 4) for chosen in combinations(patches, size)]
    for chosen in [*rng.sample(subsets, min(len(subsets), 6)), list(patches)]:
        yield {"rule": "interaction", "patches": chosen}
    for _ in range(3):
        first = rng.choices(range(subject.templates), k=subject.size)
        swapped, changed, i, j = first[:], first[:], rng.choice(patches), rng.choice(patches)
        swapped[i], swapped[j], changed[i] = first[j], first[i], rng.randrange(subject.templates)
        for second in (swapped, changed, first[::-1]):
            yield {"rule": "relation", "inputs": [first, second], "coefficients": [1, -1]}
        yield {"rule": "relation", "inputs": [first], "coefficients": [1]}
        # The mixed difference of two patches, which holds only if they never meet.
        i, j = rng.choice(patches), rng.choice(patches)
        corners = [[{i: a, j: b}.get(k, first[k]) for k in patches] for a in (0, 1) for b in (0, 1)]
        yield {"rule": "relation", "inputs": corners, "coefficients": [1, -1, -1, 1]}


MAKERS = [recoveries, lookups, invariants]
