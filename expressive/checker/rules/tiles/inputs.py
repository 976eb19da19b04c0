"""The inputs of a submatrix: a background, and variables that change a few patches each."""

from dataclasses import dataclass
from typing import NamedTuple

from ...errors import require
from ...graph.graph import Graph
from ...graph.partition import Rows, require_below, row_mask
from ...wiring.nodes import Indices


class Variable(NamedTuple):
    """Patches of one side that change together. Each setting has a template for each of them."""

    patches: tuple[int, ...]
    settings: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Inputs:
    """An input takes one setting of each variable. Every other patch shows its template in `background`."""

    background: Indices
    variables: tuple[Variable, ...]

    def sides(self, graph: Graph, rows: Rows) -> list[bool]:
        """Whether each variable is on the side of the rows, once all are seen to fit the network."""
        require(self.background.shape == (graph.size,), "a patch has no input")
        require_below(self.background, graph.templates, "a template of the background")
        varied = tuple(patch for variable in self.variables for patch in variable.patches)
        require_below(varied, graph.size, "a patch of a variable")
        require(len(set(varied)) == len(varied), "a patch is in two variables, or twice in one")
        is_row = row_mask(graph.size, rows).tolist()
        for patches, settings in self.variables:
            require(len({is_row[patch] for patch in patches}) == 1, "a variable is not on one side")
            require(set(map(len, settings)) == {len(patches)}, "a variable's settings do not fit its patches")
        shown = {template for each in self.variables for setting in each.settings for template in setting}
        require_below(tuple(shown), graph.templates, "a template of a setting")
        return [is_row[variable.patches[0]] for variable in self.variables]

    def varied_patches(self) -> dict[int, tuple[int, tuple[int, ...]]]:
        """For each patch of a variable: that variable's number, and the patch's template in each setting."""
        return {
            patch: (number, templates)
            for number, variable in enumerate(self.variables)
            for patch, templates in zip(variable.patches, zip(*variable.settings))
        }
