"""What a page's own text says of its language, by the Compact Language Detector 2."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pycld2

from invindex.analysis.languages import ENGLISH, analyzer_for, primary

SAMPLE = 1000  # characters that are read
PIECES = 5  # taken from all over a longer text
CLEAR = 80  # bytes of letters in one language that leave no doubt
# Pages in any language quote code and English. So this many per cent of a text, and bytes, outweigh those.
MOSTLY, AMPLE = 30, 200
PARTLY = 10  # per cent that bears out what a page declares
CHIEFLY = 60  # per cent of English that bears out a page that declares it, whatever it quotes
TYPICAL = 800  # the detector's score for a language's own text. One that is only related to it scores less

_CODES = {"iw": "he", "jw": "jv"}  # it keeps some that ISO has withdrawn
_IGNORED = {"un", "xx", "la"}  # unknown, a bare script, and Latin, which is nearly always lorem ipsum
_KNOWN = {primary(_CODES.get(code, code)) for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
_REFUSED = re.compile("[^ -~\xa0-\ud7ff\ue000-\ufdcf\ufdf0-\ufffd]")  # it raises at controls and non-characters


class Detected(NamedTuple):
    language: str = ""
    evidence: int = 0  # bytes

    @property
    def clear(self) -> bool:
        return self.evidence >= CLEAR


def detect(texts: Sequence[str], declared: str = "") -> Detected:
    """The declared language if the text bears it out, or else the text's. Nothing if the text cannot tell."""
    _, size, details = pycld2.detect(_REFUSED.sub(" ", _sample(" ".join(texts))), isPlainText=True)
    rows = {primary(_CODES.get(code, code)): rest for _, code, *rest in details[::-1] if code[:2] not in _IGNORED}
    if not (shares := {code: share for code, (share, _) in rows.items()}):
        return Detected()
    ample = {code for code, share in shares.items() if share >= MOSTLY and size * share >= 100 * AMPLE}
    found = max(shares, key=lambda code: (code in ample and code not in ENGLISH.codes, shares[code]))
    own = primary(declared)
    # Codes with one analyzer, such as nb and no, are too close to tell apart.
    alike = analyzer_for(own).codes if own in analyzer_for(own).codes else (own,)
    needed = CHIEFLY if own in ENGLISH.codes else PARTLY
    borne_out = any(shares.get(code, 0) >= needed for code in alike)
    unknown = bool(own) and _KNOWN.isdisjoint(alike) and rows[found][1] < TYPICAL  # else a slip, such as jp for ja
    return Detected(declared if found in alike or borne_out or unknown else found, size * shares[found] // 100)


def _sample(text: str) -> str:
    if len(text) <= SAMPLE:
        return text
    return " ".join([text[(start := n * len(text) // PIECES) : start + SAMPLE // PIECES] for n in range(PIECES)])
