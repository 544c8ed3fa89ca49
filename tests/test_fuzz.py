"""The fuzz targets still fit the parsers, and what fuzzing found stays fixed."""

import runpy
from pathlib import Path

import pytest

FUZZ = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "fuzz"))
EXAMPLES = [(target.__name__, text.encode()) for target, texts in FUZZ["EXAMPLES"].items() for text in texts]
FINDINGS = [
    ("html", rb'<script type=application/ld+json>{"headline": "half \ud83d", "text": "\ud83d"}</script>'),
    ("html", b"<p>Cut short<META"),
]


@pytest.mark.parametrize(("target", "data"), EXAMPLES + FINDINGS, ids=lambda value: str(value)[:20])
def test_a_parser_keeps_its_promises(target, data):
    FUZZ[target](data)
