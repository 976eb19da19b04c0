"""The files that the page saves or opens, and the commands that reproduce what it shows."""

import json
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

from expressive.analysis.result import Result
from expressive.claims.verification import Verification
from expressive.errors import ExpressiveError, at, optional
from expressive.inputs.flags import typed_rows
from expressive.inputs.network import Network
from expressive.views import plots
from expressive.views.explorer import statements
from expressive.views.explorer.drawings import figure_of, measure
from expressive.views.explorer.messages import Reply, Request, Settings
from expressive.views.explorer.opening import chosen_view
from expressive.views.explorer.settings import mask_of, network_settings
from expressive.views.subject import LONGEST_ARGUMENT, Subject, command
from expressive.views.summaries.models import cautions

_MASK_FILE = "mask.txt"


def commands(subject: Subject, settings: Settings, view: str) -> list[str]:
    """The commands that open this view, and that print this rank."""
    net, effort = subject.network, subject.effort
    rows = typed_rows(net, subject.rows)
    flags: dict[str, object] = {"rows": rows if len(rows) <= LONGEST_ARGUMENT else _MASK_FILE}
    if subject.side_given:
        flags["max_side"] = effort.max_side
    if effort.seed:
        flags["seed"] = effort.seed
    own: dict[str, object] = {"view": view}
    if "trials" in settings:
        own["trials"] = settings["trials"]
    if settings.get("weights") == "witness":
        own["witness"] = True
    return [command("explore", net, flags | own), command("rank", net, flags)]


def download(subject: Subject, request: Request, reply: Reply) -> None:
    net, name = subject.network, f"{request['file']}.json"
    if request["file"] == "figure":
        figure, subject = figure_of(subject, request["settings"])
        name = f"{figure}.{request['format']}"
        content = measure(figure, subject).draw(plots.TEXT_WIDTH).to_bytes(request["format"])
    elif request["file"] == "mask":
        lines = (" ".join(map(str, line)) + "\n" for line in mask_of(net, subject.rows).tolist())
        name, content = _MASK_FILE, "".join(lines).encode()
    elif request["file"] == "network":
        content = json.dumps(net.said).encode()
    elif request["file"] == "theorem":
        name, content = "theorem.tex", f"{_proved(subject, request['settings']).theorem()}\n".encode()
    else:
        result = _proved(subject, request["settings"])
        if isinstance(result, Verification) and result and not result.proofs and len(result.cases) > 1:
            name = "certificate-of-the-largest-case.json"
        content = json.dumps(result.certificate()).encode()
    reply.part(name=name, base64=b64encode(content).decode())


def _proved(subject: Subject, settings: Settings) -> Result:
    """The answer of the open tab if it has a proof of its own, and otherwise the bracket."""
    if chosen_view(settings) == "formula":
        return statements.closed_form(subject, settings)
    if chosen_view(settings) != "claim":
        return subject.rank()
    verdict = statements.verdict(subject, settings)
    if verdict.verdict == "undecided":
        raise ExpressiveError("This claim is undecided, so there is no proof to save.")
    return verdict


def open_upload(request: Request, reply: Reply) -> None:
    """The settings of a file's network. The session has saved the file at `path`."""
    path = Path(request["path"])
    try:
        settings = _model_settings(path) if path.suffix == ".onnx" else network_settings(Network.load(path))
    except ExpressiveError as fault:
        raise ExpressiveError(str(fault).replace(str(path), request["name"])) from None
    reply.part(settings=settings | {"rows": "left-right"})


def _model_settings(path: Path) -> dict[str, str]:
    optional("onnx", "onnx")
    from expressive.interop import onnx_in

    with at(path):
        model = onnx_in.read_onnx(path, onnx_in.ModelOptions())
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
