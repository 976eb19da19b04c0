"""Some networks in words. Each has *features*, which are phrases that can follow "a network with"."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from expressive.checker.description.description import Description
from expressive.checker.description.keys import EACH_LAYER
from expressive.checker.sizes.family import LayeredFamily, NetworkFamily, RowPattern, SizeRange
from expressive.checker.sizes.terms import L, M, N, Term
from expressive.checker.words import describe_rows
from expressive.claims.cases.ranges import as_text
from expressive.views.theorem.prose import Code, Math, Phrase, Text, between, joined, listed, network_of, say

Features = dict[str, Text]

SIZES = ("patches", "templates", "layers", "channels")
LAYERS = {"conv": "convolutional layers", "attention": "self-attention layers", "gnn": "message passing"}
LAYERS |= {"pooled": "pooled recurrent cells", "elman": "Elman cells", "ssm": "state-space cells"}
LAYERS |= {"gru": "GRU cells", "lstm": "LSTM cells"}
AS_MANY_LAYERS = say("as many hidden layers as leave one position")
_ACTIVATIONS = {"linear": "linear", "relu": "ReLU", "gelu": "GELU", "tanh": "tanh", "sigmoid": "sigmoid"}
_POOLINGS = {"none": "no", **{name: name for name in ("product", "max", "min", "average", "sum")}}
_GEOMETRIES = {"square": "neighbours", "mirror": "mirror images", "dilated": "evenly spread positions"}
_PHRASES = {
    ("kernel", "full"): "kernels that read all positions",
    ("kernel", "none"): "no weights",
    ("window", "global"): "one window that pools all positions",
    ("inputs", "real"): "real inputs, so that a patch is any vector of $M$ numbers",
    ("heads", "1"): "one head",
    ("layers", "1"): "one hidden layer",
}
_SWITCHES = {  # When off, and when on.
    "shared": ("unshared weights", "shared weights"),
    "bias": ("no hidden biases", "a bias in each hidden channel"),
    "output_bias": ("no output bias", "an output bias"),
    "positions": ("no position vectors", "learnt position vectors"),
    "causal": ("no causal mask", "a causal mask"),
}
_TEMPLATES = {
    "kernel": "kernels of size {}",
    "window": "pooling windows of size {}",
    "heads": "{} heads",
    "patches": "{} patches",
    "templates": "{} templates",
    "layers": "{} hidden layers",
    "channels": "width {} in every layer",
    "from": "the sources {}",
    "embedding": "an embedding of rank at most {}",
    "outputs": "{} separate scores",
    "output_activation": "the function {} applied to the score",
    "weight_bits": "hidden matrices whose entries are signed integers of {} bits (other weights are real)",
    "edges": "a graph with the edges {}",
    "tree": "the pooling tree {}",
    "trees": "a mixture of the pooling trees {}",
}
_PARTITIONS = {
    "even-odd": "the patches of even index",
    "left-right": "the left half of the patches (rounded down)",
    "top-bottom": "the top half of the patches (rounded down)",
    "checkerboard": "the patches whose two coordinates have an even sum",
    "all": "any set of patches that leaves neither side empty (a lone patch is a row)",
}


def feature(key: str, value: object) -> Text:
    """Any key at all gets a phrase, so that no hypothesis can be dropped."""
    if key in _SWITCHES and isinstance(value, bool):
        return say(_SWITCHES[key][value])
    if (key, str(value)) in _PHRASES:
        return say(_PHRASES[key, str(value)])
    if key == "layer" and isinstance(value, list):
        tables = [joined([feature(*item) for item in table.items()], ", ") or "as above" for table in value]
        numbered = [say("layer {}: {}", number, table) for number, table in enumerate(tables)]
        return say("these layers, whose own settings come first ({})", joined(numbered, "; "))
    if key in ("activation", "pooling") and isinstance(value, str):
        known = _ACTIVATIONS if key == "activation" else _POOLINGS
        return say("{} {}", known[value], key) if value in known else say("the {} {}", key, Code(value))
    written: Phrase
    if isinstance(value, int | Term) and not isinstance(value, bool):
        written = value
    elif key == "edges" and isinstance(value, list):
        written = ", ".join("–".join(map(str, edge)) for edge in value)
    elif key in EACH_LAYER and isinstance(value, list) and key != "padding":
        entries = [_shape(entry) if isinstance(entry, list) else str(entry) for entry in value]
        written = say("{} (layer by layer)", joined(entries, ", "))
    else:
        written = Code(as_text(value).replace(",", ", "))
    if key in _TEMPLATES:
        return say(_TEMPLATES[key], written)
    return say("the {} {}", key.replace("_", " "), written)


def _shape(sides: Sequence[object]) -> Math:
    return Math(r" \times ".join(str(int(str(side))) for side in sides))


def of_keys(keys: Mapping[str, object]) -> Features:
    """The features of resolved keys, but for the sizes. The defaults that matter are said too."""
    rest = {key: value for key, value in keys.items() if key not in (*SIZES, "name") and value is not None}
    kind, cell = rest.pop("kind", "conv"), rest.pop("cell", "pooled")
    features = {"kind": say(LAYERS[str(cell if kind == "rnn" else kind)])}
    geometry = str(rest.pop("geometry", "square"))
    if kind == "conv":
        features["kernel"] = feature("kernel", rest.pop("kernel", 1))
    window = rest.pop("window", None)
    if geometry == "recurrent":
        features["window"] = say("a chain of layers that each pool the state with the next patch")
    elif window is not None and keys.get("pooling") != "none":
        over = () if window == "global" else say(" over {}", _GEOMETRIES[geometry])
        features["window"] = feature("window", window) + over
    defaults = {"positions": True, "causal": False, "heads": 1} if kind == "attention" else {"bias": False}
    if keys.get("bias") is True:
        defaults["output_bias"] = True
    order = [key for key in ("activation", "pooling") if key in rest]
    return features | {key: feature(key, (defaults | rest)[key]) for key in (*order, *(rest | defaults))}


def of_rows(rows: RowPattern) -> Features:
    if rows is None:
        return {}
    if isinstance(rows, tuple):
        written = describe_rows(rows).strip("[]")
        patches = say("the patches {}", written or "of the empty set")
    elif rows in _PARTITIONS:
        patches = say(_PARTITIONS[rows])
    else:
        lines = " (a slash starts a new line)" if "/" in rows else ""
        patches = say(
            "the patches marked 1 by the repeating mask {}{}", Code(rows.removeprefix("repeat:")), lines
        )
    return {"rows": say("{} as rows", patches)}


def within(size: Term, span: SizeRange) -> Term:
    return size >= span.least if span.most is None else between(span.least, size, span.most)


def of_widths(spans: Sequence[SizeRange]) -> Text:
    """One span for all layers, or one for each."""
    if len(spans) > 1:
        widths = [within(Term(f"r{layer}"), span) for layer, span in enumerate(spans)]
        return say("the widths {}", joined(widths, ", "))
    [(least, most)] = spans
    if least == most:
        return feature("channels", least)
    if most is None:
        return say("any width of at least {} in each layer", least) if least > 1 else say("any widths")
    return say("any width from {} to {} in each layer", least, most)


def _layers(span: SizeRange) -> Text:
    return say("{} hidden layer" if span.most == 1 else "{} hidden layers", within(L, span))


def of_network(net: Description) -> Features:
    grid = say("a {} image of ", _shape(net.shape)) if len(net.shape) > 1 else ()
    widths = net.channels[:1] if len(set(net.channels)) == 1 else net.channels
    return {
        "patches": say("{}{} patches", grid, N.equals(net.size)),
        "templates": say("{} templates", M.equals(net.templates)),
        "layers": _layers(SizeRange(len(net.layers), len(net.layers))),
        "channels": of_widths([SizeRange(width, width) for width in widths]),
    } | of_keys({**net, "output_bias": True} if net.output_bias else net)


def of_family(family: NetworkFamily) -> Features:
    features = of_network(family.network) | of_rows(family.rows)
    features["templates"] = say("{} templates", within(M, family.templates))
    features["channels"] = of_widths(family.channels)
    if family.one_width:
        features["channels"] = say("the same width {} in every layer", within(Term("r"), family.channels[0]))
    if family.grows == "layers":
        grid = "a square image of " if family.axes == 2 else ""
        features["patches"] = say("{}{} patches", grid, N.equals(Term(family.window_size) ** L))
        features["layers"] = _layers(SizeRange(family.first, None))
    elif family.grows:
        features["patches"] = say("{} patches", family.first <= N)
    if isinstance(family, LayeredFamily):
        features["layers"] = _layers(family.layers)
    elif family.grows == "patches" and not family.depth:
        features["layers"] = AS_MANY_LAYERS
    return features


def _without(key: str) -> Text:
    word = "no" if key in ("activation", "pooling", "output_activation", "window") else "the default"
    return say("{} {}", word, key.replace("_", " "))


def changes(old: Features, new: Features, also: Collection[str] = ()) -> Features:
    """The new features that differ, and those that are `also` wanted."""
    old, new = _completed([old, new])
    return {key: text for key, text in new.items() if old[key] != text or key in also}


def _completed(networks: Sequence[Features]) -> list[Features]:
    """The same networks, of which each says something of every feature that any has."""
    absent = {key: _without(key) for key in dict.fromkeys(key for each in networks for key in each)}
    return [absent | each for each in networks]


def _alternatives(networks: Sequence[Features]) -> Features:
    """Exactly these networks. A feature that varies freely is said by itself, and the others together."""
    rows = list(dict.fromkeys(tuple(each.values()) for each in networks))
    keys, tied = list(networks[0]), []
    features: Features = {}
    for place, key in enumerate(keys):
        values = list(dict.fromkeys(row[place] for row in rows))
        others = {row[:place] + row[place + 1 :] for row in rows}
        if len(values) * len(others) == len(rows):
            features[key] = _either(values)
        else:
            tied.append(place)
    if tied:
        choices = dict.fromkeys(say("({})", listed(row[place] for place in tied)) for row in rows)
        features["together"] = _either(list(choices))
    return features


def _either(values: Sequence[Text]) -> Text:
    """Phrases that differ only in the value of one size become one, such as "N ∈ {4, 8} patches"."""
    first = values[0][0]
    if len(values) > 1 and isinstance(first, Term) and len({value[1:] for value in values}) == 1:
        found = [re.fullmatch(r"([NML]) == (\d+)", str(value[0])) for value in values]
        if all(found):
            numbers = r",\allowbreak ".join(each[2] for each in found if each)
            return (Math(rf"{first.arguments[0]} \in \{{{numbers}\}}"), *values[0][1:])
    return values[0] if len(values) == 1 else say("either {}", joined(values, " or "))


def described(networks: Sequence[Features]) -> Text:
    """The sentences that open a theorem."""
    features = _alternatives(_completed(networks))
    sizes = [features.pop(key) for key in SIZES if key in features]
    rows, together = ([features.pop(key)] if key in features else [] for key in ("rows", "together"))
    groups = filter(None, [sizes, list(features.values()), together])
    starts = [say("Let {} be a network with", network_of("")), say("It has"), say("It also has")]
    sentences = [say("{} {}.", start, listed(group)) for start, group in zip(starts, groups)]
    return joined([*sentences, *(say("Take {}.", each) for each in rows)])


def singled_out(networks: Sequence[Features], chosen: Sequence[int]) -> Text:
    """What tells the chosen networks from the others. It is empty if all are chosen."""
    networks = _completed(networks)
    everywhere, here = _alternatives(networks), _alternatives([networks[place] for place in chosen])
    phrases = [text for key, text in here.items() if everywhere.get(key) != text]
    return listed(phrases) if phrases else ()


def where_true(networks: Sequence[Features], sentences: Sequence[Sequence[Text]]) -> Iterator[Text]:
    """Each network has its sentences. Each is said once, with the networks that it is about."""
    for sentence in dict.fromkeys(sentence for own in sentences for sentence in own):
        scope = singled_out(networks, [place for place, own in enumerate(sentences) if sentence in own])
        yield say("With {}: {}", scope, sentence) if scope else sentence


def introduced(name: str, features: Features) -> Text:
    """The sentence that defines the network of a name with changed keys."""
    others = say(", but with {}", listed(features.values())) if features else ()
    return say("Let {} be like {}{}.", network_of(name), network_of(""), others)
