"""An architecture is one choice of every key but `channels`. With widths and a partition, it is a case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from math import gcd, prod
from typing import NamedTuple, cast

from expressive.checker.description.architectures.layer_list.tables import read_tables
from expressive.checker.description.keys import EACH_LAYER
from expressive.checker.graph.partition import Rows, columns_of
from expressive.claims.cases.ranges import (
    MAX_ARCHITECTURES,
    alternatives,
    as_text,
    check_count,
    layer_entries,
    nearest,
    values_of,
)
from expressive.claims.language import GivenKeys
from expressive.errors import ExpressiveError, at
from expressive.inputs.keys import normalize_keys, plain_key, read_loose_keys
from expressive.inputs.network import Network, kind_of
from expressive.inputs.partition import named_partitions, read_rows
from expressive.inputs.values import keyword

ALL_ROWS_UP_TO = 10  # Patches. Past them, the default is the named partitions.
DEFAULT_RANGES = {"patches": "2..4", "templates": "2..3", "channels": "1..5"}

# A value of the key `channels`: one number for all layers, one for each, or None if it is left out.
Channels = int | list[int] | None


class Case(NamedTuple):
    """`rows` is None when the claim does not speak of a partition."""

    network: Network
    rows: Rows | None


@dataclass(frozen=True)
class Needs:
    """What a claim needs of a case: perhaps a partition, and at least so many hidden layers.

    A partition and its transpose are one case, unless the claim `tells_sides_apart`, as I and J do.
    """

    partition: bool = True
    tells_sides_apart: bool = False
    layers: int = 0


@dataclass(frozen=True)
class ChannelChoices:
    """The values of `channels`, by increasing total. `ranges` has one for each layer, or one for all.

    With one for all, each layer that `takes_channels` varies on its own. No range leaves the key out.

    >>> list(ChannelChoices((range(1, 3),), takes_channels=(True, True)))
    [1, [2, 1], [1, 2], 2]
    """

    ranges: tuple[range, ...]
    takes_channels: tuple[bool, ...]

    def count(self) -> int:
        return prod(map(len, self._varied()))

    def __iter__(self) -> Iterator[Channels]:
        return map(self.as_channels, self.by_total())

    def by_total(self) -> Iterator[tuple[int, ...]]:
        """Each choice as the widths of the layers that vary."""
        return _by_total(self._varied())

    def first(self, count: int) -> "ChannelChoices":
        """With only so many widths for each layer."""
        return replace(self, ranges=tuple(numbers[:count] for numbers in self.ranges))

    def nearest(self, widths: Sequence[int]) -> tuple[int, ...]:
        """The choice most like these widths. The last stays last, and those before it fill the rest."""
        ranges = self._varied()
        *earlier, last = widths or [1]
        filler = earlier[-1] if earlier else last
        stretched = [*earlier, *[filler] * len(ranges)][: len(ranges) - 1]
        return tuple(map(nearest, [*stretched, last], ranges))

    def _varied(self) -> tuple[range, ...]:
        if len(self.ranges) != 1:
            return self.ranges
        return self.ranges * max(sum(self.takes_channels), 1)

    def as_channels(self, widths: tuple[int, ...]) -> Channels:
        if len(self.ranges) != 1:
            return list(widths) or None
        # One number stays one number, since a list would also fix the number of layers.
        if len(set(widths)) == 1:
            return widths[0]
        chosen, unused = iter(widths), self.ranges[0].start
        return [next(chosen) if takes else unused for takes in self.takes_channels]


def _by_total(ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """Every choice of one number from each range, by increasing total."""
    level = [tuple(numbers.start for numbers in ranges)]
    yield level[0]
    while level:
        previous, level = level, []
        for choice in previous:
            # Only places up to the first raised one are raised, so that each choice is made once.
            for place, numbers in enumerate(ranges):
                if choice[place] < numbers[-1]:
                    level.append((*choice[:place], choice[place] + numbers.step, *choice[place + 1 :]))
                    yield level[-1]
                if choice[place] > numbers.start:
                    break


@dataclass(frozen=True)
class AllPartitions:
    """Each partition with patches on both sides, by the number of its rows. A lone patch is a row."""

    patches: int
    with_transposes: bool

    def count(self) -> int:
        ordered: int = 2**self.patches - 2
        return max(ordered if self.with_transposes else ordered // 2, 1)

    def __iter__(self) -> Iterator[Rows]:
        most = self.patches - 1 if self.with_transposes else self.patches // 2
        for count in range(1, max(most, 1) + 1):
            for rows in combinations(range(self.patches), count):
                is_later_half = 2 * count == self.patches and rows[0] != 0
                if self.with_transposes or not is_later_half:
                    yield rows

    def among(self, wanted: Iterable[Rows]) -> Iterator[Rows]:
        """These partitions as they are listed here, without the patches that this network lacks."""
        for given in wanted:
            rows = tuple(patch for patch in given if patch < self.patches)
            columns = columns_of(self.patches, rows)
            if self.patches == 1:
                yield (0,)
            elif rows and columns:
                yield rows if self.with_transposes else min(rows, columns, key=lambda side: (len(side), side))


Partitions = AllPartitions | list[Rows | None]


@dataclass(frozen=True)
class CaseArchitecture:
    """`sample` is a network with these keys. It tells what does not depend on the widths."""

    keys: GivenKeys
    widths: ChannelChoices
    partitions: Partitions
    sample: Network

    def network(self, channels: Channels) -> Network:
        return Network(**self.keys, channels=channels)

    def narrowest(self) -> Network:
        return self.network(next(iter(self.widths)))

    def networks(self) -> Iterator[Network | ExpressiveError]:
        """For each choice of widths its network, or why it makes none: groups may not divide them, say."""
        return _networks(self.keys, self.widths)

    def count_partitions(self) -> int:
        return self.partitions.count() if isinstance(self.partitions, AllPartitions) else len(self.partitions)


def read_architecture(
    keys: GivenKeys, ranges: Sequence[range], rows: object, needs: Needs
) -> CaseArchitecture:
    """Raises ExpressiveError if the keys make no network with what the claim needs."""
    if "layer" in keys:
        widths = ChannelChoices(tuple(ranges), _tables_that_take_channels(keys["layer"]))
        sample = _first_network(keys, widths)
    else:
        sample = _with_any_widths(keys, len(ranges))
        widths = ChannelChoices(tuple(ranges), (True,) * len(sample.layers))
    return CaseArchitecture(keys, widths, read_partitions(sample, rows, needs), sample)


def count_layers(keys: GivenKeys) -> int:
    """The number of hidden layers that the keys make with one width for all."""
    return len(layers_that_take_channels(keys))


def layers_that_take_channels(keys: GivenKeys) -> tuple[bool, ...]:
    """For each hidden layer, whether it takes its width from the key `channels`."""
    if "layer" in keys:
        return _tables_that_take_channels(keys["layer"])
    return (True,) * len(_with_any_widths(keys, 1).layers)


def needs_channels(keys: GivenKeys) -> bool:
    """Whether some layer takes its width from the key `channels`. In a layer list, perhaps none does."""
    if "layer" not in keys:
        return True
    return any(any(_tables_that_take_channels(tables)) for tables in values_of("layer", keys["layer"]))


def _tables_that_take_channels(tables: object) -> tuple[bool, ...]:
    """A table does, unless it has a width of its own or no weights."""
    written = plain_key("layer", tables)
    with at("layer"):
        return tuple(
            "channels" not in table and table.get("kernel") != "none" for table in read_tables(written)
        )


def _with_any_widths(keys: GivenKeys, entries: int) -> Network:
    """Outside layer lists, any width makes a network if the groups and the heads divide it."""
    groups, heads = _groups_and_heads(keys)
    width = heads * prod(set(groups))
    return Network(**keys, channels=[width] * entries if entries > 1 else width)


def width_unit(keys: GivenKeys) -> int:
    """A number that divides the width of every layer."""
    groups, heads = _groups_and_heads(keys)
    return 1 if "layer" in keys else heads * gcd(*groups)


def _groups_and_heads(keys: GivenKeys) -> tuple[list[int], int]:
    read = read_loose_keys({"groups": keys.get("groups", 1), "heads": keys.get("heads", 1)})
    groups, heads = cast(int | list[int], read["groups"]), cast(int, read["heads"])
    return [groups] if isinstance(groups, int) else groups, heads


def _first_network(keys: GivenKeys, widths: ChannelChoices) -> Network:
    """The joins of a layer list may need any widths, such as that of the input. So they are tried in turn."""
    faults = []
    for found in _networks(keys, widths):
        if isinstance(found, Network):
            return found
        faults.append(found)
    check_widths(widths.count())
    raise faults[0]


def _networks(keys: GivenKeys, widths: ChannelChoices) -> Iterator[Network | ExpressiveError]:
    # Listed ranges have no more choices than this. Open ones may have billions, of which few make a network.
    for channels in islice(widths, MAX_ARCHITECTURES):
        try:
            yield Network(**keys, channels=channels)
        except ExpressiveError as fault:
            yield fault


def check_widths(count: int) -> None:
    check_count(count, "Narrow them. Each layer takes every width of a range of channels by itself.")


def read_partitions(net: Network, rows: object, needs: Needs) -> Partitions:
    """Raises ExpressiveError if the network lacks what the claim needs."""
    if (layers := len(net.layers)) < needs.layers:
        raise ExpressiveError(
            f"r{needs.layers - 1} needs {needs.layers} hidden layers, but there are {layers}."
        )
    if not needs.partition:
        return [None]
    if keyword(rows) == "all" or (rows is None and net.size <= ALL_ROWS_UP_TO):
        return AllPartitions(net.size, needs.tells_sides_apart)
    if rows is None:
        return list(dict.fromkeys(named_partitions(net).values()))
    return list(dict.fromkeys(read_rows(net, choice) for choice in alternatives(rows)))


def is_convolutional(keys: GivenKeys) -> bool:
    return keyword(kind_of(keys)) == "conv"


def with_default_ranges(keys: GivenKeys) -> dict[str, object]:
    """The keys without a name, and with a range for each size that nothing else decides."""
    given = normalize_keys(keys)
    given.pop("name", None)
    defaults: dict[str, object] = dict(DEFAULT_RANGES)
    if "edges" in given or ("layers" in given and is_convolutional(given)):
        del defaults["patches"]
    if not needs_channels(given):
        del defaults["channels"]
    return defaults | given


def shown_ranges(keys: GivenKeys, rows: object, needs: Needs) -> dict[str, str]:
    """The keys and the partitions, as a result shows them."""
    shown = {key: as_text(value) for key, value in keys.items()}
    if _has_one_layer_by_default(keys):  # Unsaid, "for all sizes" would seem to cover any number.
        shown["layers"] = "1"
    if needs.partition:
        shown["rows"] = (
            f"all (past {ALL_ROWS_UP_TO} patches, the named ones)" if rows is None else as_text(rows)
        )
    return shown


def _has_one_layer_by_default(keys: GivenKeys) -> bool:
    """Whether nothing counts the layers: no key, no list, and not the windows of a convolutional network."""
    if "layers" in keys or "conv" in map(keyword, alternatives(kind_of(keys))):
        return False
    values = [value for key in EACH_LAYER if key in keys for value in alternatives(keys[key])]
    return all(len(layer_entries(value)) == 1 for value in values)
