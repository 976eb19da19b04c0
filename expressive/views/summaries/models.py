"""What `model` and `export` print, and what every answer about a model says of it."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from expressive.checker.description.layers import Layer
from expressive.checker.exact import Json
from expressive.inputs.values import listed
from expressive.interop.model import Model, first_few
from expressive.views.summary import Row, Summary, text_of
from expressive.views.words import amount, counted, headline, sides

if TYPE_CHECKING:
    from expressive.interop.export import Export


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


def of_model(model: Model) -> Summary:
    net, rows = model.network, []
    tables = net.tables
    for index, (layer, width, sources) in enumerate(zip(net.layers, net.channels, model.sources)):
        table = tables[index] if tables else {}
        name = str(table.get("name", f"layer {index}")).capitalize()
        size = f"{width} at {sides(layer.shape)}" if prod(layer.shape) > 1 else str(width)
        steps = ", ".join(_wiring_words(table) + _layer_words(layer, table))
        if net.kind == "rnn":  # Its layers do not hold the cell's wiring.
            steps = ", ".join([f"{net.cell} cell", *(["bias"] if layer.bias else [])])
        rows.append(Row(name, size, f"{steps} (from {' '.join(sources)})" if sources else steps))
    if model.sources:
        origin = f"from {' '.join(model.sources[-1])}" if model.sources[-1] else "the last layer's channels"
        rows.append(Row("Output", counted(net.outputs, "score"), origin))
    return replace(_without_layers(model), rows=rows)


def reading(model: Model, on_own_inputs: bool = False) -> str:
    """What a command says of a model before it answers."""
    summary = _without_layers(model)
    if on_own_inputs:
        templates = "The templates in this heading are the input's channels. The answer uses your own inputs."
        summary = replace(summary, notes=[*cautions(model), *model.notes, templates])
    return text_of(replace(summary, notes=[*summary.notes, "`expressive model` lists its layers."]))


def _without_layers(model: Model) -> Summary:
    trained = "To ask about its trained weights, use --own-weights, --template-file or `spectrum`."
    notes = [*cautions(model), *model.notes, f"{scope(model)} {trained}"]
    return Summary(f"Read the model as: {headline(model.network)}", notes=notes)


def _wiring_words(table: dict[str, Json]) -> list[str]:
    """What a table of a layer list reads, and whose weights it has."""
    words = []
    if names := ", ".join(str(name).removeprefix("layer ") for name in listed(table.get("from")) or ()):
        words.append(f"{table['join']} of {names}" if "join" in table else f"reads {names}")
    if taken := listed(table.get("take")):
        words.append(f"takes {counted(len(taken), 'channel')}")
    if "weights" in table:
        words.append(f"weights of {str(table['weights']).removeprefix('layer ')}")
    return words + [word for key, word in (("crop", "cropped"), ("shared", "unshared")) if key in table]


def _layer_words(layer: Layer, table: dict[str, Json]) -> list[str]:
    is_padded = any(slide.before or slide.after for slide in layer.kernel)
    is_dense = not is_padded and all(slide.size == slide.length for slide in layer.kernel)
    kernel = "fully connected" if is_dense else f"kernel {sides(slide.size for slide in layer.kernel)}"
    words = ["no weights" if table.get("kernel") == "none" else kernel]
    for name in ("stride", "dilation"):
        steps = [getattr(slide, name) for slide in layer.kernel]
        if any(step > 1 for step in steps):
            words.append(f"{name} {sides(steps)}")
    features = {"padding": is_padded, f"{layer.groups} groups": layer.groups > 1, "bias": layer.bias}
    words += [word for word, is_present in features.items() if is_present]
    words.append(layer.activation.name)
    if layer.pooling.name != "none":
        words.append(f"{layer.pooling.name} {sides(slide.size for slide in layer.window)}")
    return words


def of_export(result: Export) -> Summary:
    scores = f"computed in {result.dtype}, so they may be rounded"
    if result.runs_exactly:
        scores = f"exact on every one-hot input, since {result.dtype} holds every value on the way"
    input_shape = ", ".join(map(str, result.input_shape))
    rows = [
        Row("Saved", detail=f"The network is saved as an ONNX model in {result.path}.", point=True),
        Row("Maps", detail=f"one-hot [batch, {input_shape}] to [batch, {result.network.outputs}]"),
        Row("Operators", detail=amount(result.operators)),
        Row("Weights", detail=f"{result.dtype}, {'rounded' if result.rounded else 'exact'}"),
        Row("Scores", detail=scores),
    ]
    if result.witness_inputs:
        rows.append(Row("Inputs", detail="--json lists those on which these weights show their rank"))
    return Summary(headline(result.network), rows, result.notes)
