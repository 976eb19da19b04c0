"""How a model was read."""

from collections.abc import Mapping
from math import prod
from typing import Any

from expressive.checker.description.layers import Layer
from expressive.checker.wiring.nodes import Slide
from expressive.interop.model import Model, first_few
from expressive.views.summary import Row, Summary
from expressive.views.words import counted, headline


def cautions(model: Model) -> list[str]:
    """What a reader must know before trusting an answer about this model."""
    said = [f"Left off: the final {name}. Answers are about the scores before it." for name in model.left_off]
    if model.changed:
        said.append(f"You changed {', '.join(model.changed)}, so the network is not the model's.")
    if model.larger and model.enclosure is None:
        said.append(
            f"The network is larger than the model: {first_few(model.larger)}. "
            "Answers are about a multiple of one score, which has the same ranks."
        )
    elif model.larger:
        said.append(f"The network may compute more than the model: {first_few(model.larger)}.")
    if model.smaller:
        said.append(f"The network may compute less than the model: {first_few(model.smaller)}.")
    if model.enclosure:
        said[-1] += " Answers about the architecture keep only the bounds that hold for the model too."
    return said + ([model.guessed] if model.guessed else [])


def scope(model: Model) -> str:
    """What an answer about the architecture covers."""
    net = model.network
    if net.real:
        inputs = "any real inputs"
    elif net.templates == model.input_shape[0] + 1:
        inputs = "inputs where each patch is one of 2 templates, the values 0 and 1"
    else:
        inputs = f"inputs where each patch is one of {counted(net.templates, 'one-hot template')}"
    return f"Answers about the architecture of {model.label} vary its weights, and are for {inputs}."


def _sides(slides: tuple[Slide, ...], name: str) -> str:
    return "x".join(str(getattr(slide, name)) for slide in slides)


def _gathering(table: Mapping[str, Any]) -> list[str]:
    names = ", ".join(name.removeprefix("layer ") for name in table.get("from", ()))
    parts = [f"{table['join']} of {names}" if "join" in table else f"reads {names}"] * bool(names)
    parts += [f"takes {counted(len(table['take']), 'channel')}"] if "take" in table else []
    parts += [f"weights of {table['weights'].removeprefix('layer ')}"] if "weights" in table else []
    return parts + ["cropped"] * ("crop" in table) + ["unshared"] * ("shared" in table)


def _layer(layer: Layer, table: Mapping[str, Any]) -> str:
    full = all(slide.size == slide.length and not (slide.before or slide.after) for slide in layer.kernel)
    kernel = "fully connected" if full else f"kernel {_sides(layer.kernel, 'size')}"
    parts = [*_gathering(table), "no weights" if table.get("kernel") == "none" else kernel]
    parts += [
        f"{name} {_sides(layer.kernel, name)}"
        for name in ("stride", "dilation")
        if any(getattr(slide, name) > 1 for slide in layer.kernel)
    ]
    parts += ["padding"] * any(slide.before or slide.after for slide in layer.kernel)
    parts += [f"{layer.groups} groups"] * (layer.groups > 1) + ["bias"] * layer.bias + [layer.activation.name]
    parts += [f"{layer.pooling.name} {_sides(layer.window, 'size')}"] * (layer.pooling.name != "none")
    return ", ".join(parts)


def summarize(model: Model) -> Summary:
    net, rows = model.network, []
    for index, (layer, width, sources) in enumerate(zip(net.layers, net.channels, model.sources)):
        leaves = f"{width} at {_sides(layer.window, 'stops')}" if prod(layer.shape) > 1 else str(width)
        table = net.tables[index] if net.tables else {}
        origin = f" (from {' '.join(sources)})" * bool(sources)
        rows.append(
            Row(str(table.get("name", f"layer {index}")).capitalize(), leaves, _layer(layer, table) + origin)
        )
    if model.sources:
        origin = f"from {' '.join(model.sources[-1])}" if model.sources[-1] else "the last layer's channels"
        rows.append(Row("Output", counted(net.outputs, "score"), origin))
    trained = "Its trained weights count only with --own-weights or --template-file, and in `spectrum`."
    notes = (*cautions(model), *model.notes, f"{scope(model)} {trained}")
    return Summary(f"Read the model as: {headline(net)}", tuple(rows), notes)
