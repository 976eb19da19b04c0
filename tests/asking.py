"""The explorer's questions, asked without a browser or a worker process."""

import json

import expressive
from expressive.views.explorer.messages import Reply
from expressive.views.explorer.questions import answer


def start(net=None, *rows, **options):
    """The settings with which the explorer opens."""
    widget = expressive.explore(net, *rows, **options)
    widget.close()
    return widget.start["settings"]


def view(name, settings, **more):
    """The parts of a tab's answer, after its commands."""
    return ask("view", settings | {"view": name}, **more)[1:]


def ask(question, settings, **more):
    """The parts of the answer, as they come out of JSON."""
    sent = []
    answer(
        json.loads(json.dumps({"ask": question, "settings": settings, "width": 700, **more})),
        Reply(sent.append),
    )
    return [message["part"] for message in json.loads(json.dumps(sent)) if "part" in message]
