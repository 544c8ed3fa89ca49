"""What a program may import. A name that has been released stays."""

from importlib import import_module

import pytest

PUBLIC = {
    "api": "ServeConfig create_app create_shard_app serve serve_shard",
    "crawler": "FirkinAddon Link Page WebSpider",
    "invindex": """TERM Document Section Inlinks Index Writer Searcher SearchConfig Candidate Federation Shard warm_up
        Results Result SectionLink Facets Explanation
        FirkinError BusyError DamageError FormatError InputError QueryError WriteError""",
    "pipelines": "Block Fetched Link Page",
    "pipelines.extract": "ExtractConfig Extractor Unreadable decode paragraphs",
}


@pytest.mark.parametrize("package", PUBLIC)
def test_public_names(package):
    module = import_module(package)
    assert sorted(module.__all__) == sorted(PUBLIC[package].split())
    assert all(getattr(module, name) for name in module.__all__)
