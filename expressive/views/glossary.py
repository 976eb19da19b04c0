"""The words and symbols of `glossary.toml`, and those of them that a text uses."""

import re
import tomllib
from importlib.resources import files

_GLOSSARY = tomllib.loads(files("expressive.views").joinpath("glossary.toml").read_text(encoding="utf-8"))

WORDS: dict[str, str] = {word: entry["meaning"] for word, entry in _GLOSSARY["words"].items()}
SYMBOLS: dict[str, str] = _GLOSSARY["symbols"]
NOTATION: dict[str, str] = {symbol: entry["meaning"] for symbol, entry in _GLOSSARY["notation"].items()}


def pattern_of(word: str) -> str:
    """A regular expression for all spellings of a word. Python and JavaScript read it alike."""
    spellings = "|".join([word, *_GLOSSARY["words"][word].get("forms", [])])
    return rf"\b({spellings})(s|es)?\b"


def words_in(text: str) -> dict[str, str]:
    """The entries that a reader of this text needs.

    >>> list(words_in("Both rivals read 8 patches."))
    ['patch', 'rival']
    """
    return {word: WORDS[word] for word in WORDS if re.search(pattern_of(word), text, re.IGNORECASE)}


def notation_in(formulas: str) -> str:
    """What the symbols of a network's formulas stand for, as sentences.

    >>> notation_in("sigma(z) = Max(0, z)")
    'σ is the activation.'
    """
    used = [
        symbol
        for symbol, entry in _GLOSSARY["notation"].items()
        if re.search(rf"\b{entry['written']}", formulas)
    ]
    return " ".join(f"{symbol} is {NOTATION[symbol]}." for symbol in used)
