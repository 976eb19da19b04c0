"""Masks: a 1 for each row patch and a 0 for each column patch, as arrays or as people save a table."""

import re
from contextlib import suppress
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.values import NUMBER, TableLine, exact, keyword, split_cells

_COMMENT = re.compile(r"^#(?!\w+[!?]|N/A|DIV/0).*|(^|\s)#\s.*")  # Not a spreadsheet's error, such as #REF!.
_VALUE = re.compile(f"{NUMBER.pattern}|true|false", re.IGNORECASE)


def marked(mask: object, shape: Shape) -> tuple[int, ...]:
    """The patches that a mask marks. It has the patches' shape, or is one row or one column."""
    try:
        cells = np.array(mask, dtype=object)
    except ValueError:
        cells = np.array([])
    if cells.shape not in _shapes(shape) and cells.shape != (prod(shape),):
        raise _wrong_shape(cells.shape, shape)
    return tuple(patch for patch, cell in enumerate(cells.flat) if _bit(cell))


def marked_in_text(text: str, shape: Shape) -> tuple[int, ...]:
    """The same from a table, which may have a title, a header, row labels, and blanks in place of zeros."""
    texts = {}
    for number, line in enumerate(text.splitlines(), 1):
        content = _COMMENT.sub("", line)
        if content.strip() or content == line:  # An empty line stays, since it may be a row of blanks.
            texts[number] = content
    marks = [mark for mark in "\t;|," if any(mark in line for line in texts.values())]
    faults = []
    # A comma may part cells or be a decimal mark. The two readings differ in width, so only one can fit.
    for separator in [*marks, " "]:
        try:
            lines = [TableLine(number, _cells(line, separator)) for number, line in texts.items()]
            return marked(_table(lines, shape), shape)
        except ExpressiveError as fault:
            faults.append(fault)
    raise faults[0]


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip("'") for cell in split_cells(line.strip(" "), separator)]
    is_packed = separator == " " and len(cells) == 1 and cells[0].isdigit()  # Such as 0110.
    return list(cells[0]) if is_packed else cells


def _table(lines: list[TableLine], shape: Shape) -> ArrayLike:
    """The cells of the mask itself, without what stands around them."""
    filled = [line for line in lines if any(line.cells)]
    first = next((line for line in filled if not _is_heading(line.cells)), None)
    if first is None:
        raise ExpressiveError(
            "found no line of zeros and ones. A mask has a 1 for each row patch, and else a 0."
        )
    heading = max((line.number for line in filled if line.number < first.number), default=0)
    body = [line for line in lines if line.number > heading]
    if len(first.cells) > 1 and _are_labels([line.cells[0] for line in body if any(line.cells)]):
        body = [TableLine(line.number, line.cells[1:]) for line in body]
    bits = set()
    for line in body:
        with at(f"line {line.number}"):
            bits |= {_bit(cell) for cell in line.cells if cell}
    # Where only spaces part the cells, a short line does not say which of its cells are blank.
    has_blanks = any("" in line.cells for line in body) or all(len(line.cells) <= 1 for line in body)
    if 0 in bits or not has_blanks:
        return _without_blanks(body)
    return _with_blanks(body, shape, titled=heading > 0)


def _is_heading(cells: list[str]) -> bool:
    """A title, names of columns, or their numbers. The numbers 0 and 1 alone could be a row of the mask."""
    words = [cell for cell in cells if cell]
    if not any(_VALUE.fullmatch(word) for word in words):
        return True
    numbers = words if _VALUE.fullmatch(words[0]) else words[1:]
    if _count_up(numbers) and numbers[-1] not in ("0", "1"):
        return True
    # A title that a space has split into words, such as "Mask 2 of the trial".
    return not _VALUE.fullmatch(words[0]) and not all(_VALUE.fullmatch(word) for word in words[1:])


def _count_up(cells: list[str]) -> bool:
    return any(cells == [str(start + k) for k in range(len(cells))] for start in (0, 1))


def _are_labels(column: list[str]) -> bool:
    """Whether the first column names or numbers the rows. The numbers 0 and 1 alone could be cells."""
    if all(cell and not _VALUE.fullmatch(cell) for cell in column):
        return len(column) > 1
    return _count_up(column) and column[-1] not in ("0", "1")


def _without_blanks(lines: list[TableLine]) -> ArrayLike:
    """Where zeros are written, an empty row or column is only spacing, and an empty cell is a slip."""
    lines = [line for line in lines if any(line.cells)]
    columns = {k for line in lines for k, cell in enumerate(line.cells) if cell}
    for line in lines:
        count = sum(map(bool, line.cells))
        if count < len(columns):
            raise ExpressiveError(
                f"line {line.number}: it has {count} cells, but another line has {len(columns)}. "
                "Give each patch a 0 or a 1."
            )
    return [[_bit(cell) for cell in line.cells if cell] for line in lines]


def _with_blanks(lines: list[TableLine], shape: Shape, titled: bool) -> ArrayLike:
    """Only the ones are written. Either the whole table has the right size, or the ones span it."""
    width = max(len(line.cells) for line in lines)
    rows = [line.cells for line in lines if line.cells or width == 1]
    table = np.array([[bool(cell) for cell in row] + [False] * (width - len(row)) for row in rows], int)
    down, across = np.nonzero(table)
    spanned = table[down.min() : down.max() + 1, across.min() : across.max() + 1] if len(down) else table
    if spanned.shape in _shapes(shape):
        return spanned
    if titled and not table[0].any():
        raise ExpressiveError("the empty row under the heading may be spacing or zeros. Write the zeros out.")
    if table.shape not in _shapes(shape):
        raise ExpressiveError(
            f"{_wrong_shape(table.shape, shape)} If blanks stand for 0, write the zeros out."
        )
    return table


def _shapes(shape: Shape) -> list[Shape]:
    return [shape, (1, prod(shape)), (prod(shape), 1)]


def _wrong_shape(found: Shape, shape: Shape) -> ExpressiveError:
    return ExpressiveError(
        f"a mask has a 0 or a 1 for each of the {'x'.join(map(str, shape))} patches, "
        f"but this one has the shape {found}."
    )


def _bit(cell: object) -> int:
    if keyword(cell) in ("true", "false"):
        return int(keyword(cell) == "true")
    with suppress(ExpressiveError):
        bit = exact(re.sub(r"^([01]),0+$", r"\1", cell) if isinstance(cell, str) else cell)  # 1,0 is 1.
        if bit in (0, 1):
            return int(bit)
    raise ExpressiveError(f"a mask holds only 0 and 1 (1 marks a row patch), but has {quoted(cell)}.")
