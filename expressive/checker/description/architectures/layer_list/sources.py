"""Which tables each table reads, and which of them must be computed one position at a time.

`name[-1]` is a layer at the position before. It alone may name the table itself or a later one, and the
tables from the reader to the one that it names then form a *loop*:

    0  fed    from input
    1  kept   from state[-1]     ─┐ a loop: both at position 0, then both at position 1, and so on
    2  state  from fed, kept     ─┘
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, cast

from ....errors import ExpressiveError, at, quoted, unknown
from .tables import INPUT, GivenTable

STEP_BACK = "[-1]"


class Source(NamedTuple):
    place: int
    steps_back: bool = False


class Links:
    """`places` has the place of each name, and `sources` what each table reads."""

    def __init__(self, tables: Sequence[GivenTable]) -> None:
        self.tables = tables
        self.names = [str(table.get("name", f"layer {place}")) for place, table in enumerate(tables)]
        self.places = {"input": INPUT}
        for place, name in enumerate(self.names):
            if self.places.setdefault(name, place) != place:
                with self.at_table(place):
                    raise ExpressiveError("this name is taken. Give each layer its own.")
        self.sources = [self._sources(place) for place in range(len(tables))]
        self._check_order()
        self.steps_back = any(source.steps_back for read in self.sources for source in read)
        self.loops = self._loops()

    def at_table(self, place: int) -> AbstractContextManager[None]:
        """A fault that is raised inside names this table."""
        name = self.names[place]
        return at(f"layer {quoted(name)}" if "name" in self.tables[place] else name)

    def check_all_are_read(self) -> None:
        read = {each.place for place, read in enumerate(self.sources) for each in read if each.place != place}
        for place, name in enumerate(self.names[:-1]):
            if place not in read:
                raise ExpressiveError(
                    f"no layer reads {quoted(name)}, and only the last one is scored. "
                    "Name it in a later from, or remove it."
                )

    def widths(self, known: Mapping[int, int]) -> dict[int, int]:
        """With the widths that follow from the `known` ones: a table without weights hands on its join."""
        readers: dict[int, list[int]] = {}
        for place, read in enumerate(self.sources):
            for source in read:
                readers.setdefault(source.place, []).append(place)
        widths, found = dict(known), list(known)
        unknown_sources = [len(read) for read in self.sources]
        for place in found:
            for reader in readers.get(place, ()):
                unknown_sources[reader] -= 1
                is_concat = self.tables[reader].get("join") == "concat"
                if reader in widths or (is_concat and unknown_sources[reader]):
                    continue
                joined = [source.place for source in self.sources[reader]] if is_concat else [place]
                widths[reader] = sum(widths[each] for each in joined)
                found.append(reader)
        return widths

    def _sources(self, place: int) -> tuple[Source, ...]:
        names = cast(tuple[str, ...] | None, self.tables[place].get("from"))
        with self.at_table(place):
            return tuple(map(self._source, names)) if names else (Source(place - 1),)

    def _source(self, name: str) -> Source:
        if name in self.places:
            return Source(self.places[name])
        if name.removesuffix(STEP_BACK) in self.places:
            return Source(self.places[name.removesuffix(STEP_BACK)], steps_back=True)
        layer, bracket, _ = name.rpartition("[")
        if bracket and layer in self.places:
            raise ExpressiveError(
                f"{quoted(name)} is no layer. Only {quoted(layer + STEP_BACK)} reads another position."
            )
        raise unknown("layer", name.removesuffix(STEP_BACK), self.places)

    def _check_order(self) -> None:
        for reader, read in enumerate(self.sources):
            for source in read:
                if source.place >= reader and not source.steps_back:
                    with self.at_table(reader):
                        raise ExpressiveError(self._out_of_order(reader, source.place))

    def _out_of_order(self, reader: int, later: int) -> str:
        name = self.names[later]
        way_out = f"read it at the position before, as {quoted(name + STEP_BACK)}."
        if path := self._path(later, reader):
            cycle = " reads ".join(quoted(self.names[place]) for place in (reader, *path))
            return f"a cycle has no step back: {cycle}. Where it reads {quoted(name)}, {way_out}"
        return f"{quoted(name)} is no earlier layer. Move it before this one, or {way_out}"

    def _path(self, start: int, end: int) -> list[int]:
        """The fewest tables from `start` to `end`, each reading the next without a step back, if any do."""
        reached_from, reached = {start: start}, [start]
        for place in reached:
            for source in self.sources[place]:
                if not source.steps_back and source.place != INPUT and source.place not in reached_from:
                    reached_from[source.place] = place
                    reached.append(source.place)
        if end not in reached_from:
            return []
        path = [end]
        while path[-1] != start:
            path.append(reached_from[path[-1]])
        return path[::-1]

    def _loops(self) -> list[range]:
        """Loops that overlap are one."""
        loops: list[range] = []
        for place, read in enumerate(self.sources):
            stop = max(source.place for source in read) + 1
            if loops and place in loops[-1]:
                loops[-1] = range(loops[-1].start, max(loops[-1].stop, stop))
            elif stop > place:
                loops.append(range(place, stop))
        return loops
