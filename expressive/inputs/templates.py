"""A user's own templates: blocks of input values that tile the patches of a network or a model."""

import os
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.keys import MAX_PATCHES, MAX_TEMPLATES
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.templates import places_in_blocks
from expressive.checker.graph.weights import read_numbers
from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.files import read_array
from expressive.inputs.network import Network
from expressive.inputs.outputs import protect_input
from expressive.inputs.partition import read_rows
from expressive.inputs.values import exact, extents

MAX_VALUES = 2**24
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")


@dataclass(frozen=True, eq=False)
class Templates:
    """`values[template, cell]` holds the input channels at one cell of a `block`, counted row by row."""

    values: Array
    block: Shape
    shape: Shape  # The network's patches, which the blocks tile.

    @cached_property
    def grid(self) -> Network:
        """A network whose patches are the blocks, to name and read partitions of them."""
        blocks = [side // size for side, size in zip(self.shape, self.block)]
        return Network(patches=blocks, templates=len(self.values), channels=1, pooling="sum", window="global")

    @cached_property
    def places(self) -> tuple[Indices, Indices]:
        """The block of each of the network's patches, and its cell in that block."""
        return places_in_blocks(self.shape, self.block)

    def read_rows(self, value: object) -> Rows:
        """A partition of the blocks, with some on each side."""
        rows = read_rows(self.grid, value)
        if not 0 < len(rows) < self.grid.size:
            raise ExpressiveError(
                f"rows: of the {'x'.join(map(str, self.grid.shape))} blocks, none is on one side, so the "
                "matrix has a single line. Choose another partition, or smaller blocks."
            )
        return rows

    def inputs(self, rows: Rows, left: Indices, right: Indices) -> Array:
        """[input, channel, *shape]: input i has the templates left[i] in `rows`, and right[i] elsewhere."""
        chosen = np.empty((len(left), self.grid.size), np.int64)
        chosen[:, list(rows)], chosen[:, list(columns_of(self.grid.size, rows))] = left, right
        blocks, cells = self.places
        return self.values[chosen[:, blocks], cells].swapaxes(1, 2).reshape(len(left), -1, *self.shape)


def read_templates(
    source: object, channels: int, shape: Shape, block: object = None, seed: int = 0
) -> Templates:
    """The distinct templates in a file or an array [template, channel, *block], for inputs of this shape.

    With a `block`, the source holds images of any size, and the templates are cut from them.
    """
    file = source if isinstance(source, str | os.PathLike) else None
    with at("block"):
        size = None if block is None else _block_size(block, shape)
    with at("template_file" if file is None else file):
        arrays = [_as_array(source)] if file is None else _from_file(Path(file), channels)
        images = [_channels_last(array, channels, shape) for array in arrays]
        if size is None and len({array.shape[1:] for array in images}) > 1:
            raise ExpressiveError("the pictures differ in size. Cut blocks from them, as with --block 8x8.")
        blocks = np.concatenate(images) if size is None else _cut(images, size, seed)
        return _distinct(blocks, shape)


def _block_size(value: object, shape: Shape) -> Shape:
    size = extents(value, 1, MAX_PATCHES)
    if len(size) not in (1, len(shape)):
        raise ExpressiveError(f"{quoted(value)} does not fit an input of {list(shape)}.")
    return size * (len(shape) // len(size))


def _distinct(blocks: Array, shape: Shape) -> Templates:
    block = blocks.shape[1:-1]
    if block == shape:
        raise ExpressiveError(
            "each template is a whole input, which leaves nothing to partition. "
            f"Cut them into blocks, as with --block {'x'.join(str(_piece_of(side)) for side in shape)}."
        )
    if not 0 < blocks.size <= MAX_VALUES or len(blocks) > MAX_TEMPLATES:
        raise ExpressiveError(
            f"there are {len(blocks):,} templates, with {blocks.size:,} numbers. "
            f"Give 1 to {MAX_TEMPLATES:,} templates, with at most {MAX_VALUES:,} numbers in all."
        )
    if any(side % size for side, size in zip(shape, block)):
        raise ExpressiveError(
            f"blocks of {list(block)} do not tile an input of {list(shape)}. "
            "Give a --block that does, or --patches if the input has another shape."
        )
    values = read_numbers(blocks, "entry ", exact).reshape(len(blocks), prod(block), -1)
    distinct = {tuple(template.ravel().tolist()): template for template in values}
    if len(distinct) < 2:
        raise ExpressiveError("all the templates are equal, so there is a single input. Give two or more.")
    return Templates(np.stack([*distinct.values()]), block, shape)


def _piece_of(side: int) -> int:
    """A block size that cuts this side in a few pieces."""
    return next((side // pieces for pieces in (4, 3, 2, 5, 7) if side % pieces == 0), 1)


def _cut(images: list[Array], block: Shape, seed: int) -> Array:
    """All whole blocks of the images or, past the limits, as many as fit, at random."""
    # For each array, the number of its images, and of the blocks along each axis.
    counts = [(len(array), *(side // size for side, size in zip(array.shape[1:], block))) for array in images]
    ends = np.cumsum([prod(each) for each in counts])
    if not ends[-1]:
        raise ExpressiveError(f"no image is as large as a block of {list(block)}.")
    most = min(MAX_TEMPLATES, max(MAX_VALUES // (prod(block) * images[0].shape[-1]), 2), ends[-1])
    blocks = []
    for number in np.sort(np.random.default_rng(seed).choice(ends[-1], most, replace=False)):
        which = np.searchsorted(ends, number, "right")
        image, *corner = np.unravel_index(number - ends[which] + prod(counts[which]), counts[which])
        blocks.append(images[which][image, *(slice(i * n, (i + 1) * n) for i, n in zip(corner, block))])
    return np.stack(blocks)


def _from_file(path: Path, channels: int) -> list[Array]:
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in _PICTURES)
        pictures = [_picture(file, channels) for file in files if not file.name.startswith(".")]
        if not pictures:
            raise ExpressiveError(f"the folder has no pictures ({', '.join(_PICTURES)}).")
        return pictures
    return [_picture(path, channels) if path.suffix.lower() in _PICTURES else read_array(path)]


def _picture(path: Path, channels: int) -> Array:
    """[1, channel, height, width], upright, with values from 0 to 1."""
    from PIL import Image, ImageOps

    if channels not in (1, 3):
        raise ExpressiveError(f"a picture has 1 or 3 channels, but the input has {channels}.")
    protect_input(path)
    try:
        with Image.open(path) as picture:
            if picture.mode.startswith(("I", "F")):
                raise ExpressiveError(f"{path.name} has more than 8 bits a pixel. Save it with numpy.save.")
            pixels = np.asarray(ImageOps.exif_transpose(picture).convert("L" if channels == 1 else "RGB"))
    except (OSError, Image.DecompressionBombError) as fault:
        raise ExpressiveError(f"cannot read the picture {path.name}: {fault}") from None
    return np.asarray(np.moveaxis(np.atleast_3d(pixels), -1, 0)[None] / np.float32(255))


def _as_array(source: object) -> Array:
    try:
        array = np.array(source, dtype=object) if isinstance(source, list | tuple) else np.asarray(source)
    except (ValueError, TypeError, RuntimeError) as fault:
        raise ExpressiveError(f"expected an array of numbers: {fault}") from None
    return read_numbers(array, "entry ", exact) if array.dtype == object else array


def _channels_last(array: Array, channels: int, shape: Shape) -> Array:
    """[template, *block, channel]. Where both readings fit, channels come first, as in ONNX and PyTorch."""
    sides, axes = array.shape[1:], len(shape)
    if len(sides) == axes + 1 and channels in (sides[0], sides[-1]):
        return np.moveaxis(array, 1, -1) if sides[0] == channels else array
    if len(sides) == axes and channels == 1:
        return array[..., None]
    if array.ndim and sides in ((channels,), ()) and prod(sides) == channels:
        return array.reshape(len(array), *[1] * axes, channels)
    if sides == (channels * prod(shape),):  # Whole images, flattened.
        return np.moveaxis(array.reshape(-1, channels, *shape), 1, -1)
    block = "height, width" if axes == 2 else "length"
    message = f"the shape is {array.shape}, but this input takes [templates, {channels}, {block}]."
    if axes == 1 and len(sides) > 1:
        message += " For a flat input that is an image, add --patches, such as 28x28."
    raise ExpressiveError(message)
