"""Evidence for cuts and routings."""

from itertools import count, product

from expressive import Network

from .. import adapter
from ..subject import Subject
from .matrices import minor


def _tree(subject):
    """The children of each inner vertex, and each site's width. Any other network passes for a star."""
    star = {subject.size: list(range(subject.size))}, [subject.templates] * (subject.size + 1)
    return adapter.tree_of(subject.net) or star


def _subtree(children, top):
    return [top, *(vertex for child in children.get(top, ()) for vertex in _subtree(children, child))]


def _separates(children, rows, cut, extra):
    """`extra` has the side of one more patch, on the edge above some vertices."""

    def sides(vertex):
        below = [sides(child) for child in children.get(vertex, ())] or [{vertex in rows}]
        found = (set() if vertex in cut else set().union(*below)) | extra.get(vertex, set())
        return {True, False} if {True, False} in below else found

    return len(sides(max(children))) < 2


def _small_cut(subject, tree, rows, extra):
    """A cut that needs each of its vertices. The wide ones are likely to be dropped."""
    children, widths = tree
    cut = set(_subtree(children, max(children)))
    for vertex in sorted(cut, key=lambda vertex: -widths[vertex] * subject.rng.uniform(1, 3)):
        if _separates(children, rows, cut - {vertex}, extra):
            cut.remove(vertex)
    return sorted(cut)


def cuts(subject, partitions):
    rng, tree = subject.rng, _tree(subject)
    inner = list(tree[0])

    def some_vertices():
        share = rng.choice([0.3, 0.5, 0.7])
        return [vertex for vertex in [*range(subject.size), *inner] if rng.random() < share]

    for rows in partitions:
        for vertices in (some_vertices(), some_vertices(), _small_cut(subject, tree, rows, {})):
            yield {"rule": "cut", "rows": rows, "vertices": vertices, "split": None}
        for _ in range(3):
            top = rng.choice(inner[:-1] or inner)
            tops = rng.choice([[top], [top], [top, top + 1], [top, rng.choice(inner)]])
            hung = rng.choice([tops] * 9 + [[]])
            first = _small_cut(subject, tree, rows, {vertex: {True} for vertex in hung})
            second = _small_cut(subject, tree, rows, {vertex: {False} for vertex in hung})
            split = {"tops": tops, "second_cut": second}
            yield {"rule": "cut", "rows": rows, "vertices": first, "split": split}


def diagonal(rows, layer, size):
    return {"rule": "routing", "rows": rows, "plan": {"kind": "diagonal", "layer": layer, "size": size}}


def _turns(rows, turns, lifts, blocks=()):
    plan = {"kind": "turns", "turns": turns, "lifts": lifts, "blocks": list(blocks)}
    return {"rule": "routing", "rows": rows, "plan": plan}


def routings(subject, partitions):
    rng, inner = subject.rng, len(_tree(subject)[0])
    for rows in partitions:
        for layer, size in product(range(len(subject.net.channels)), range(1, subject.templates + 2)):
            yield diagonal(rows, layer, size)
        for _ in range(5):
            turns = rng.choices([1, 1, 2, 2, 3, 4], k=inner)
            yield _turns(rows, turns, rng.choices([1, 1, 1, 2, -2, 3, -4], k=inner))


def routings_with_blocks(subject, partitions):
    """A block copies the whole subtree of a vertex, now and then with too many templates or channels."""
    rng, (children, widths) = subject.rng, _tree(subject)
    if subject.net.get("pooling") != "product" and rng.random() < 0.7:
        return
    for rows in partitions:
        top = rng.choice([max(children), rng.choice(list(children))])
        below, lift = _subtree(children, top), rng.choice([1, 1, 2, -2])
        by_height = {_height(children, vertex): widths[vertex] for vertex in below if vertex in children}
        channels = [by_height[height] + rng.choice([0, 0, 0, 0, 1]) for height in sorted(by_height)]
        templates = max(subject.templates + rng.choice([0, 0, 0, 1]), 2)
        is_row = [vertex in rows for vertex in below if vertex not in children]
        copy, turn = _copy(rng, _nested(children, top, count()), is_row, lift, templates, channels)
        turns = [turn if vertex == top else rng.choice([1, 1, 1, 1, 1, 2]) for vertex in children]
        lifts = [lift if vertex == top else 1 for vertex in children]
        yield _turns(rows, turns, lifts, [{"copy": copy, "tops": [top]}])


def _height(children, top):
    return max((_height(children, child) + 1 for child in children.get(top, ())), default=0)


def _nested(children, top, numbers):
    if top not in children:
        return next(numbers)
    return [_nested(children, child, numbers) for child in children[top]]


def _copy(rng, part, is_row, lift, templates, channels):
    """A circuit with a minor, and the size that it turns: as much as its least cut allows, or less."""
    last, rows = len(is_row), [patch for patch, side in enumerate([*is_row, lift < 0]) if side]
    keys = {"patches": last + 1, "templates": templates, "channels": [*channels, 2], "pooling": "product"}
    copy = Subject(Network(**keys, tree=[part, last]))
    lifted, turned = (copy.random_inputs(is_row.count(side), 16) for side in (lift > 0, lift < 0))
    most = min(len(turned), len(lifted) // abs(lift), adapter.least_cut_of(copy.net, rows) // abs(lift))
    turn = max(rng.choice([most, most, most - 1]), 1)
    pairs = [[*line, template] for line in rng.sample(turned, turn) for template in range(abs(lift))]
    lines = [list(line) for line in rng.sample(lifted, min(len(pairs), len(lifted)))]
    item = minor(
        "scores",
        weights=copy.weights(lambda: rng.randint(1, 99)),
        rows=rows,
        row_inputs=lines if lift > 0 else pairs,
        column_inputs=pairs if lift > 0 else lines,
    )
    return {"network": copy.keys, "evidence": [item]}, turn


MAKERS = [cuts, routings, routings_with_blocks]
