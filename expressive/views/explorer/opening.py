"""What the front end is built from: a field for each key of a network, the tabs, and the lessons."""

import tomllib
from pathlib import Path
from typing import cast

from expressive.analysis.overview import CONFIGURATIONS
from expressive.checker.description.architecture import EVERY_KIND
from expressive.checker.description.architectures.table import CELLS, KINDS
from expressive.checker.description.keys import GEOMETRIES, KEYS
from expressive.inputs.network import Network
from expressive.views.explorer.messages import Message, Settings
from expressive.views.glossary import WORDS, pattern_of
from expressive.views.typeset import prose
from expressive.views.words import configuration

LESSONS = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text("utf-8"))
VIEWS = tuple(LESSONS["views"])
# A change of these settings leaves the rank as it is.
_VIEW_OPTIONS = ("view", "trail", "lesson", *LESSONS["options"])
# These are no part of a network, so they stay when another is opened.
_LASTING = ("view", *LESSONS["options"], *LESSONS["effort"])
_ALWAYS_IN_SIGHT = (
    "kind",
    "cell",
    "layers",
    "patches",
    "templates",
    "channels",
    "window",
    "weight_bits",
    "shared",
    "bias",
)
_CHOICES = {"kind": tuple(KINDS), "cell": tuple(CELLS), "geometry": GEOMETRIES, "inputs": ("grid", "real")}


def opening(settings: Settings) -> Message:
    operators = [{"pooling": pooling, "activation": name} for pooling, name in CONFIGURATIONS.items()]
    keys = dict.fromkeys([*_ALWAYS_IN_SIGHT, *KEYS])
    return {
        "settings": settings,
        "fields": [*map(_key_field, keys), *(_field(name, said) for name, said in LESSONS["effort"].items())],
        "configurations": [
            {"label": configuration(Network(patches=2, templates=1, channels=1, **keys)), "keys": keys}
            for keys in operators
        ],
        "views": [
            {
                "name": name,
                "title": view["title"],
                "help": prose(view["help"]),
                "options": [_field(option, LESSONS["options"][option]) for option in view.get("options", ())],
            }
            for name, view in LESSONS["views"].items()
        ],
        "view_options": _VIEW_OPTIONS,
        "lasting": _LASTING,
        "introduction": prose(LESSONS["introduction"]),
        "glossary": [
            {
                "word": word,
                "meaning": prose(meaning),
                "pattern": pattern_of(word),
                "introduced": word in LESSONS["introduced"],
            }
            for word, meaning in WORDS.items()
        ],
        "terms": {term: _help(said) for term, said in LESSONS["terms"].items()},
        "examples": [
            {
                "title": example["title"],
                "lesson": prose(example["lesson"]),
                "settings": example_settings(example["name"]),
            }
            for example in LESSONS["examples"]
        ],
    }


def example_settings(name: str) -> Settings:
    """The settings that open an example of the gallery, with its lesson."""
    [settings] = [example["settings"] for example in LESSONS["examples"] if example["name"] == name]
    return {**settings, "lesson": name}


def _help(said: Message) -> str:
    """The glossary's entries for the `words` of a control, and then how to work it, as HTML."""
    words = cast(list[str], said.get("words", []))
    paragraphs = [f"<b>{word.capitalize()}.</b> {prose(WORDS[word])}" for word in words]
    return "<br>".join(filter(None, [*paragraphs, prose(str(said.get("help", "")))]))


def _field(name: str, said: Message) -> Message:
    """A field of the page, with the defaults of what is not `said` of it."""
    return {"name": name, "form": "text", "group": "Computation", **said, "help": _help(said)}


def _key_field(name: str) -> Message:
    key, choices = KEYS[name], _CHOICES.get(name)
    folded_group = "More" if key.group == "Network" else key.group
    form = "choice" if choices else "text"
    said: Message = {
        "label": name.replace("_", " ").capitalize(),
        "help": key.help,
        "group": "Network" if name in _ALWAYS_IN_SIGHT else folded_group,
        "form": "switch" if key.is_switch else form,
        "choices": choices,
        "placeholder": key.default,
        "kinds": _kinds_with(name),
        "on_in": [
            kind for kind, each in (KINDS | CELLS).items() if each.defaults.get(name, key.default) is True
        ],
    }
    return _field(name, said | LESSONS["keys"].get(name, {}))


def _kinds_with(key: str) -> list[str]:
    """The kinds and cells that have a use for a key. One that none reads, such as `tree`, rewires conv."""
    if key == "cell":
        return list(CELLS)
    kinds = [kind for kind, architecture in (KINDS | CELLS).items() if key in EVERY_KIND + architecture.reads]
    return kinds or ["conv"]


def chosen_view(settings: Settings) -> str:
    return settings["view"] if settings.get("view") in VIEWS else VIEWS[0]
