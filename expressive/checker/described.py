"""Objects that can stand wherever their JSON form can."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"


class Described(Mapping[str, Json]):
    """A read-only mapping of the object's own JSON form."""

    @abstractmethod
    def describe(self) -> dict[str, Json]: ...

    @cached_property
    def _described(self) -> dict[str, Json]:
        return self.describe()

    def __getitem__(self, key: str) -> Json:
        return self._described[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._described)

    def __len__(self) -> int:
        return len(self._described)
