"""All cases of ranges that end, from small to large.

"Smaller" compares the patches, the templates, the layers, the other keys in the order written, the total
of the channels, the number of row patches, and then the row patches themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

from expressive.claims.cases.architectures import (
    AllPartitions,
    Case,
    CaseArchitecture,
    Needs,
    check_widths,
    read_architecture,
    shown_ranges,
    with_default_ranges,
)
from expressive.claims.cases.ranges import (
    TooMany,
    alternatives,
    check_count,
    layer_entries,
    read_range,
    values_of,
)
from expressive.claims.language import GivenKeys
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network


@dataclass(frozen=True)
class ListedCases:
    """Each network with its architecture, and the keys as they were written, in `ranges`.

    `left_out` has a reason for each combination of keys that makes no case. `only_named_rows` says that
    the default gave some network its named partitions, and not all.
    """

    networks: tuple[tuple[Network, CaseArchitecture], ...]
    ranges: dict[str, str]
    left_out: tuple[str, ...]
    only_named_rows: bool

    def __iter__(self) -> Iterator[Case]:
        for net, architecture in self.networks:
            for rows in architecture.partitions:
                yield Case(net, rows)

    def count(self) -> int:
        return sum(architecture.count_partitions() for _, architecture in self.networks)


def read_listed_cases(keys: GivenKeys, rows: object, needs: Needs) -> ListedCases:
    keys = with_default_ranges(keys)
    architectures, left_out = _architectures(keys, rows, needs)
    check_widths(sum(architecture.widths.count() for architecture in architectures))
    networks = []
    for architecture in sorted(architectures, key=_size):
        for found in architecture.networks():
            if isinstance(found, Network):
                networks.append((found, architecture))
            else:
                left_out.append(str(found))
    if not networks:
        raise ExpressiveError(left_out[0])
    has_all_rows = all(isinstance(architecture.partitions, AllPartitions) for _, architecture in networks)
    only_named_rows = needs.partition and rows is None and not has_all_rows
    return ListedCases(tuple(networks), shown_ranges(keys, rows, needs), tuple(left_out), only_named_rows)


def _architectures(keys: GivenKeys, rows: object, needs: Needs) -> tuple[list[CaseArchitecture], list[str]]:
    """The architecture of each combination of keys that makes one, and the reason why each other does not."""
    with at("channels"):
        widths = _width_alternatives(keys.get("channels"))
    choices = {key: values_of(key, value) for key, value in keys.items() if key != "channels"}
    check_count(len(widths) * prod(map(len, choices.values())))
    architectures, left_out = [], []
    for ranges, values in product(widths, product(*choices.values())):
        try:
            architectures.append(read_architecture(dict(zip(choices, values)), ranges, rows, needs))
        except TooMany:
            raise
        except ExpressiveError as fault:
            left_out.append(str(fault))
    return architectures, left_out


def _width_alternatives(channels: object) -> list[list[range]]:
    if channels is None:
        return [[]]
    return [[read_range(entry) for entry in layer_entries(each)] for each in alternatives(channels)]


def _size(architecture: CaseArchitecture) -> tuple[int, int, int]:
    net = architecture.sample
    return net.size, net.templates, len(net.layers)
