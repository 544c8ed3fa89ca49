"""What a document may choose: its analyzer, and which of its fields are matched."""

import pytest

from invindex import Index, InputError, Section
from tests.invindex.samples import found, page


def test_each_document_is_matched_by_its_own_analyzer(make):
    searcher = make(page("stemmed", "violet kettles"), page("plain", "violet kettles", analyzer="none"))
    assert found(searcher, "kettle", group="none", correct=False) == ["stemmed"]
    results = searcher.search('"violet kettles"', group="none").results
    assert [result.snippet for result in results] == ["<mark>violet</mark> <mark>kettles</mark>"] * 2


def test_barrels_of_different_analyzers_never_merge(tmp_path):
    with Index(tmp_path) as index:
        with index.writer() as writer:
            for n in range(20):
                writer.add(page(str(n), "kettles", analyzer="none" if n % 2 else ""))
                writer.commit()
        index.compact()
        with index.searcher() as searcher:
            assert len(searcher._snapshot.barrels) == 2
            assert (len(searcher.top("kettle", 20)), len(searcher.top("kettles", 20))) == (10, 20)


@pytest.mark.parametrize("field", ["url", "title", "description", "text"])
def test_an_unindexed_field_is_stored_and_shown_but_not_matched(make, field):
    words = {"url": "otter", "title": "heron", "description": "badger", "text": "stoat weasel"}
    sections = [Section("weasel", "weasel", "weasel", 3)]
    document = page("otter", "stoat", title="heron", description="badger", sections=sections, unindexed=(field,))
    searcher = make(document)
    assert [name for name, word in words.items() if not found(searcher, word)] == [field]
    assert searcher.suggest(words[field][:3]) == []
    assert searcher.document(document.key) == document
    (result,) = searcher.search("otter heron").results
    assert (result.title, result.snippet) == ("heron", "badger")


@pytest.mark.parametrize("choice", [{"analyzer": "klingon"}, {"unindexed": ["klingon"]}])
def test_an_unknown_choice_is_refused(make, choice):
    with pytest.raises(InputError, match=r"'klingon'.*choose from"):
        make(page("a", "kettle", **choice))
