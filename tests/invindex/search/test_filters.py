"""Filters beside the query, the totals that they would give, and the order by date."""

import time

import pytest

from tests.invindex.samples import page, prose

DAY = 24 * 3600


def names(results):
    return [result.url.rpartition("/")[2] for result in results.results]


@pytest.fixture
def zoo(make):
    now = int(time.time())
    return make(
        *(page(f"http://docs.zoo.test/v{n}/copy", f"quokka {prose(300)} {n}", lang="en") for n in range(26)),
        page("http://docs.zoo.test/week", "quokka leaves", filetype="pdf", lang="en", date=now - 3 * DAY),
        page("http://zoo.test/month", "quokka Blätter", lang="de", date=now - 20 * DAY),
        page("http://other.test/year", "quokka leaves grass", lang="en", date=now - 200 * DAY),
        page("http://other.test/old", "leaves", lang="en", date=-DAY),
    )


def test_a_total_is_what_choosing_its_filter_gives_and_a_facet_still_counts_pages(zoo):
    found = zoo.search("quokka", totals=True)
    assert found.facets.site == {"docs.zoo.test": 27, "other.test": 1, "zoo.test": 1}
    assert found.totals == {
        "site": {"zoo.test": 3, "docs.zoo.test": 2, "other.test": 1},
        "type": {"html": 3, "pdf": 1},
        "lang": {"en": 3, "de": 1},
        "within": {"week": 1, "month": 2, "year": 3},
    }
    assert zoo.search("quokka").totals is None
    assert [(len(r.similar), r.similar_total) for r in found.results if r.similar] == [(20, 25)]


def test_a_filter_narrows_the_querys_own_and_holds_for_plain_words_and_suggestions(zoo):
    assert names(zoo.search("quokka filetype:html", type="pdf")) == []
    assert names(zoo.search("quokka", type="PDF", syntax=False)) == ["week"]
    assert (zoo.suggest("gra"), zoo.suggest("gra", lang="de"), zoo.suggest("gra", type="pdf")) == (["grass"], [], [])


def test_by_date_the_undated_come_last_and_a_new_page_that_lacks_a_word_does_not_come_first(zoo):
    assert names(zoo.search("quokka", sort="date")) == ["week", "month", "year", "copy"]
    assert names(zoo.search("quokka grass", sort="date")) == ["year"]
    found = zoo.search("quokka leaves", sort="date", match="any")
    assert names(found) == ["week", "month", "year", "old", "copy"]
    assert [result.date for result in found.results[-2:]] == [-DAY, None]


def test_many_copies_of_few_pages_have_an_exact_total(make):
    searcher = make(*(page(f"v{n}/p{n % 2}", f"quokka {prose(40, n % 2)}") for n in range(400)))
    found = searcher.search("quokka", limit=1)
    assert (found.total, found.total_exact, found.results[0].similar_total) == (2, True, 199)
