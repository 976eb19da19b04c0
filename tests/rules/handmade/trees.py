"""Evidence for cuts and routings."""

from itertools import product

from expressive import Network

from ..subject import Subject
from .matrices import minor
from .parts import pooling_nodes


def cuts(subject, partitions):
    rng, nodes = subject.rng, range(subject.size + pooling_nodes(subject))

    def some_nodes():
        share = rng.choice([0.3, 0.5, 0.7])
        return [node for node in nodes if rng.random() < share]

    for rows in partitions:
        for _ in range(3):
            yield {"rule": "cut", "rows": rows, "nodes": some_nodes(), "split": None}
            top = rng.choice(nodes[subject.size :])
            split = {"tops": rng.choice([[top], [top, top + 1]]), "second_cut": some_nodes()}
            yield {"rule": "cut", "rows": rows, "nodes": some_nodes(), "split": split}


def routings(subject, partitions):
    rng, count = subject.rng, pooling_nodes(subject)
    for rows in partitions:
        for layer, size in product(range(len(subject.net.channels)), range(1, subject.templates + 2)):
            yield {"rule": "routing", "rows": rows, "layer": layer, "size": size}
        for _ in range(5):
            turns, lifts = (
                rng.choices([1, 1, 2, 2, 3, 4], k=count),
                rng.choices([1, 1, 1, 2, -2, 3, -4], k=count),
            )
            yield {"rule": "routing", "rows": rows, "turns": turns, "lifts": lifts, "blocks": []}


def routings_with_blocks(subject, partitions):
    """A block copies a node over one row patch and one column patch, and is placed at the first nodes."""
    rng, count, first = subject.rng, pooling_nodes(subject), subject.size
    keys = {"patches": 3, "templates": 4, "pooling": "product", "tree": [[0, 1], 2]}
    for turn, lift in ((2, 1), (3, 1), (1, 2)):
        copy = Subject(Network(**keys, channels=[turn * lift, lift]))
        block = minor(
            "scores",
            weights=copy.weights(lambda: rng.randint(1, 99)),
            rows=[0],
            row_inputs=[[template] for template in range(turn * lift)],
            column_inputs=[list(pair) for pair in product(range(turn), range(lift))],
        )
        tops = rng.choice([[first], [first, first + 1]])
        turns = [turn if first + node in tops else rng.choice([1, 1, 2]) for node in range(count)]
        lifts = [lift if first + node in tops else 1 for node in range(count)]
        blocks = [{"network": copy.keys, "minor": block, "tops": tops}]
        yield {"rule": "routing", "rows": partitions[0], "turns": turns, "lifts": lifts, "blocks": blocks}


MAKERS = [cuts, routings, routings_with_blocks]
