import pytest

from invindex import Federation, Section
from tests.invindex.samples import found, outcome, page, prose
from tests.invindex.search.test_federation import Remote

FILLER = [
    *(page(f"http://a.test/n/{n}", f"{prose(30, n)} module" + " Cobra" * (n % 2)) for n in range(30)),
    *(page(f"http://b.test/n/{n}", prose(30, n + 50)) for n in range(60)),
]
PAGES = [
    page("index.html", title="Documentation", sections=[Section("Cobra 3 manual", prose(9))]),
    page("lists", f"Sort a list. {prose(30, 100)}"),
    page("news", f"Cobra can sort. Cobra has a list. {prose(30, 101)}", title="New in Cobra"),
    page("http://b.test/lists", f"Sort a list, or sort a list. {prose(30, 102)}"),
    *FILLER,
]


@pytest.mark.parametrize(
    ("q", "site", "first"),
    [
        ("sort a list", (), "http://b.test/lists"),
        ("sort a list in cobra", (), "lists"),
        ("Cobra sort list", "a.test", "lists"),
        ("sort a list module", (), "http://b.test/lists"),  # as typical of the site, but not its name
        ("cobra", (), "news"),
    ],
)
def test_a_site_s_name_picks_the_site_and_no_page(make, q, site, first):
    assert found(make(*PAGES), q, site=site)[0] == first


def test_the_name_counts_for_nothing_in_an_index_of_that_site_alone(make):
    searcher = make(*(document for document in PAGES if "a.test" in document.url))
    assert found(searcher, "sort list in cobra")[:2] == ["lists", "news"]


def test_shards_agree_on_the_name(make):
    whole = make(*PAGES)
    federation = Federation([Remote(make(*PAGES[n::3])) for n in range(3)])
    for q in "sort a list in cobra", "sort module site:a.test":
        assert outcome(federation, q, explain=True) == outcome(whole, q, explain=True)
    assert whole.search("sort a list in cobra", explain=True).results[0].explanation["site"] > 0
