"""The words and symbols of `glossary.toml`, and those of them that a text uses."""

import re
import tomllib
from importlib.resources import files

_GLOSSARY = tomllib.loads(files("expressive.views").joinpath("glossary.toml").read_text(encoding="utf-8"))

WORDS: dict[str, str] = {word: entry["meaning"] for word, entry in _GLOSSARY["words"].items()}
SYMBOLS: dict[str, str] = _GLOSSARY["symbols"]


def words_in(text: str) -> dict[str, str]:
    """The entries that a reader of this text needs.

    >>> list(words_in("Both rivals read 8 patches."))
    ['patch', 'rival']
    """

    def is_used(word: str) -> bool:
        spellings = "|".join([word, *_GLOSSARY["words"][word].get("forms", [])])
        return re.search(rf"\b({spellings})(s|es)?\b", text, re.IGNORECASE) is not None

    return {word: meaning for word, meaning in WORDS.items() if is_used(word)}
