"""A recurrent layer whose state holds the latest patch, and two running sums of the patches before it.

Unshared, one sum takes the row patches and the other the column patches. Shared, one sum grows by a factor B
at each step and the other shrinks, so their difference gives opposite weights to patches that mirror each
other.
"""

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.search.rank.comparing.tree import REASON
from expressive.search.rank.triangular import Draft, Plan, Term, Triangular

LATEST, FIRST, SECOND = range(3)
MOST_WORK = 2**17  # Steps times digits: a shared unit compares at every step, and the checker follows each.


def recurrence_plan(graph: Graph, rows: Rows) -> Plan | None:
    """The slots are those of each layer's input and state in turn, and then the scores'."""
    deep, shared = len(graph.slots) > 3, graph.slots[0].matrices == 1
    # The second layer compares the last state. Without one, the last step compares the state before it.
    slot, out, last = (2, 0, graph.size - 1) if deep else (1, 3 * shared, graph.size - 2)
    if last < 1 or graph.slots[0].channels < max(3, out + 1):
        return None
    is_row = np.isin(np.arange(last + 1), rows)
    pairs, total = list(zip(np.flatnonzero(is_row).tolist(), np.flatnonzero(~is_row).tolist())), 0
    if shared:
        spectra = [np.fft.rfft(side, 2 * last + 2) for side in (is_row, ~is_row)]
        total = int(np.rint(np.fft.irfft(spectra[0] * spectra[1])).argmax())
        mirrored = ((row, total - row) for row in np.flatnonzero(is_row).tolist())
        pairs = [(row, column) for row, column in mirrored if 0 <= column <= last and not is_row[column]]
        pairs = pairs[: MOST_WORK // graph.size]

    def write() -> Triangular:
        draft, shift = Draft(graph, rows), (2 * last - total) * shared
        for power, pair in enumerate(pairs):
            draft.pair(*pair, graph.templates)
            for patch, lane in zip(pair, (FIRST, SECOND)) if not shared else ():
                draft.terms[0] += [Term(patch, LATEST, d, d, power) for d in range(1, graph.templates)]
                if patch < last:
                    draft.terms[1].append(Term(patch, lane, LATEST, 1, 0))
        compared = [(FIRST, 1, 0), (SECOND, -1, shift)]
        if shared:
            draft.terms[0] += [Term(None, LATEST, d, d, 0) for d in range(1, graph.templates)]
            draft.terms[1] += [Term(None, FIRST, LATEST, 1, 1), Term(None, SECOND, LATEST, 1, -1)]
            compared += [(LATEST, 1, 0), (LATEST, -1, shift)]
        else:
            compared.append((LATEST, 1 if is_row[last] else -1, 0))
        draft.terms[1] += [Term(None, FIRST, FIRST, 1, int(shared)), Term(None, SECOND, SECOND, 1, -shared)]
        draft.terms[slot] += [Term(None if shared else last, out, *read) for read in compared]
        for later in range(slot + 1 + deep, len(graph.slots), 2):
            draft.terms[later].append(Term(None, 0, out, 1, 0))
        return draft.finished()

    return Plan(graph.templates ** len(pairs) - 1, REASON, write)
