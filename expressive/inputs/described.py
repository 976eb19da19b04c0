"""Objects that can stand wherever their JSON form can."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any


class Described(Mapping[str, Any]):
    """A read-only mapping of the object's own description."""

    @abstractmethod
    def describe(self) -> dict[str, Any]: ...

    @cached_property
    def _description(self) -> dict[str, Any]:
        return self.describe()

    def __getitem__(self, key: str) -> Any:
        return self._description[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._description)

    def __len__(self) -> int:
        return len(self._description)
