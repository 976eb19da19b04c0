"""The files that the page saves, and those that it opens."""

import json
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

from expressive.errors import ExpressiveError, at, optional
from expressive.inputs.network import Network
from expressive.views import plots
from expressive.views.explorer.drawings import measured
from expressive.views.explorer.messages import Message, Reply
from expressive.views.explorer.settings import MASK_FILE, mask_of, network_settings
from expressive.views.subject import Subject
from expressive.views.summaries.model import cautions


def download(subject: Subject, request: Message, reply: Reply) -> None:
    net, name = subject.network, f"{request['file']}.json"
    if request["file"] == "figure":
        figure = measured(subject, request["settings"])
        name = f"{figure.name}.{request['format']}"
        content = figure.draw(plots.TEXT_WIDTH).to_bytes(request["format"])
    elif request["file"] == "mask":
        lines = (" ".join(map(str, line)) + "\n" for line in mask_of(net, subject.rows).tolist())
        name, content = MASK_FILE, "".join(lines).encode()
    elif request["file"] == "network":
        content = json.dumps(net.said).encode()
    else:
        content = json.dumps(subject.rank().certificate()).encode()
    reply.part(name=name, base64=b64encode(content).decode())


def open_upload(request: Message, reply: Reply) -> None:
    """The settings of a file's network. The session has saved the file at `path`."""
    path = Path(request["path"])
    try:
        settings = _model_settings(path) if path.suffix == ".onnx" else network_settings(Network.load(path))
    except ExpressiveError as fault:
        raise ExpressiveError(str(fault).replace(str(path), request["name"])) from None
    reply.part(settings=settings | {"rows": "left-right"})


def _model_settings(path: Path) -> dict[str, str]:
    optional("onnx", "onnx")
    from expressive.interop.onnx_in import Request, read_onnx

    with at(path):
        model = read_onnx(path, Request())
        if model.enclosure:
            model.require_exact()
    said = ["Answers are about this model's architecture, and not its trained weights.", *model.notes]
    said += cautions(replace(model, larger=()))
    net = model.network
    if model.larger:
        said.append(
            "The model's scores have no weights after its last activation or pooling, but this "
            "network's do. What it can express, the model may not."
        )
    if model.larger and model.one_score:
        net = model.one_score(0).replace(name="A multiple of the model's score 0")
    return network_settings(net) | {"caution": " ".join(said)}
