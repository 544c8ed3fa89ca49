"""nltk's Porter stemmer (Porter, 1980), made quick to load and to run. Its stems are unchanged."""

import builtins
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# Each step, and endings without which it does nothing. Trying its rules is most of what stemming costs.
_STEPS = {
    "1a": "s",
    "1b": "ed ing",
    "1c": "y",
    "2": "onal ci izer li tion ator lism ness iti logi",
    "3": "cate tive lize citi ical ful ness",
    "4": "al nce er ic ble nt ion ou ism ate iti ous ive ize",
    "5a": "e",
    "5b": "ll",
}


def stem(word: str) -> str:
    """The stem of a folded word. Identifiers, numbers and other alphabets are left as they are."""
    return _stem(word) if word.isalpha() and word.isascii() and 2 < len(word) < 25 else word


@lru_cache(maxsize=1 << 18)
def _stem(word: str) -> str:
    irregular, steps = _porter()
    if word in irregular:
        return irregular[word]
    for endings, step in steps:
        if word.endswith(endings):
            word = step(word)
    return word


@cache
def _porter() -> tuple[dict[str, str], list[tuple[tuple[str, ...], Callable[[str], str]]]]:
    """Load the one module, because the rest of nltk takes longer to import than a search may take."""

    def importer(name: str, *arguments: Any) -> Any:
        if name.partition(".")[0] == "nltk":  # an abstract base class, and tools for a demonstration
            return SimpleNamespace(**dict.fromkeys(arguments[2], object))
        return __import__(name, *arguments)

    package: Any = find_spec("nltk")
    spec: Any = spec_from_file_location("porter", Path(package.origin).parent / "stem" / "porter.py")
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer}
    spec.loader.exec_module(module)
    porter = module.PorterStemmer()
    return porter.pool, [(tuple(endings.split()), getattr(porter, "_step" + n)) for n, endings in _STEPS.items()]
