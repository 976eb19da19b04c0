"""Any wiring, as a list of tables. A table joins earlier layers, then convolves, activates and pools."""

from typing import Any, NamedTuple

from ..builder import Builder
from ..graph import Node
from ..meter import spend
from ..reader import flag, indices, integer, items, require
from . import sliding

KEYS = {"layer", "geometry", *sliding.EACH_LAYER}
TABLE_KEYS = {"name", "from", "join", "take", "crop", "weights", "shared", *sliding.EACH_LAYER}
# What a table without weights may say of its kernel.
NO_KERNEL = {key: sliding.EACH_LAYER[key] for key in ("stride", "padding", "dilation", "groups", "bias")}


class Made(NamedTuple):
    """A table's place and its last node. `owner` is the place of the table whose matrices are in `slot`."""

    place: int | str
    node: Node
    owner: int | None = None
    slot: int | None = None


def wire(builder: Builder, description: dict[str, Any]) -> int:
    tables, top = items(description["layer"]), {"pooling": "none"} | description
    last = Made("input", builder.input)
    made, shown = {"input": last}, []
    for index, table in enumerate(tables):
        require(set(table) <= TABLE_KEYS, "a layer has an unknown key")
        keys = sliding.layer_keys(top, index, len(tables)) | {"shared": top.get("shared", False)} | table
        sources = [made[name] for name in items(table["from"])] if "from" in table else [last]
        tied = made[table["weights"]] if "weights" in table else None
        last = _layer(
            builder, table, keys, [source.node for source in sources], tied, top.get("geometry", "square")
        )
        name = table.get("name", f"layer {index}")
        require(name not in made, "two layers have one name")
        made[name] = last

        # Names are free text, so the statement numbers the layers instead.
        numbered: dict[str, Any] = {"from": [source.place for source in sources], "weights": last.owner}
        shown.append({"number": index} | {k: numbered.get(k, v) for k, v in table.items() if k != "name"})
    builder.shown["layer"] = shown
    return sliding.only_site(last.node)


def _cropped(builder: Builder, node: Node, crop: Any) -> Node:
    """The node's channels at the positions in a range along each axis."""
    positions, shape = [0], []
    for bounds, side in zip(items(crop, len(node.shape)), node.shape):
        start, stop, step = items(bounds, 3)
        kept = range(integer(start, 0, side - 1), integer(stop, start + 1, side), integer(step, 1))
        spend(5 * len(positions) * len(kept) + node.channels)
        positions = [position * side + k for position in positions for k in kept]
        shape.append(len(kept))
    copies = [(channel,) for channel in range(node.channels)]
    return builder.gather([[node.first + position] for position in positions], copies, tuple(shape))


def _layer(
    builder: Builder, table: Any, keys: dict[str, Any], sources: list[Node], tied: Made | None, geometry: Any
) -> Made:
    index = len(builder.channels)
    builder.begin_layer(0, keys)
    node = sources[0]
    if len(sources) > 1:
        require(keys["join"] in ("sum", "product", "max", "concat"), "unknown join")
        node = (
            builder.concatenate(sources) if keys["join"] == "concat" else builder.join(keys["join"], sources)
        )
    if "take" in keys:
        require(keys["take"], "a layer takes no channel")
        node = builder.fixed([node], [(channel,) for channel in indices(keys["take"], node.channels)])
    if "crop" in keys:
        node = _cropped(builder, node, keys["crop"])

    owner = slot = None
    if keys["kernel"] == "none":
        neutral = (
            NO_KERNEL | {"weights": None} | ({"channels": node.channels} if builder.widths is None else {})
        )
        require(all(table.get(key, value) == value for key, value in neutral.items()), "a key needs a kernel")
        builder.output_bias = False
    else:
        owner, slot = (tied.owner, tied.slot) if tied else (index, None)
        require(owner is not None, "a layer is tied to one without weights")
        shared = flag(builder.settings[owner or 0]["shared"])
        require(
            table.get("shared", shared) is shared, "a layer is shared, but not the one that it is tied to"
        )
        node = sliding.convolve(
            builder, node, keys, builder.width(owner or 0, keys["channels"]), shared, slot
        )
        slot, builder.output_bias = node.slot, node.bias
    builder.channels[index] = node.channels
    return Made(
        index, sliding.pool(builder, builder.map(node, keys["activation"]), keys, geometry), owner, slot
    )
