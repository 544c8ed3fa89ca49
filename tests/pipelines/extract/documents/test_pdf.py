import pytest

from pipelines.boilerplate.template import Template
from tests.pipelines.documents import pdf, read, sample

PDF = "application/pdf"


def test_a_pdf_has_a_section_for_each_page():
    document = Template().document(read(pdf("Report", "", "quokka", title="draft.docx"), "application/octet-stream"))
    assert (document.title, document.filetype, document.date) == ("Report", "pdf", 1706659200)
    assert [(part.anchor, part.text) for part in document.sections] == [("page=1", "Report"), ("page=3", "quokka")]
    assert read(pdf("text", title="Own title")).title == "Own title"


def test_links_and_language():
    page = read(sample("pdf"), PDF)
    assert (page.lang, [(link.url, link.text) for link in page.links]) == (
        "en",
        [("http://h.test/tides", "tide tables")],
    )
    assert [link.url for link in read(pdf("See http://h.test/more."), PDF).links] == ["http://h.test/more"]


def test_the_largest_type_is_the_heading_and_not_the_letterhead_above_it():
    assert read(sample("pdf").replace(b"/Title<", b"/Other<"), PDF).title == "Moorings"


@pytest.mark.parametrize("large", ["/F 24 Tf 1 0 0 1", "/F 1 Tf 24 0 0 24"])
def test_a_heading_may_take_two_lines(large):
    ink = f"Draft) Tj {large} 20 70 Tm (Mooring) Tj {large} 20 40 Tm (charges) Tj /F 12 Tf 1 0 0 1 20 10 Tm (Some text"
    assert read(pdf(ink), PDF).title == "Mooring charges"


def test_a_title_cut_in_a_surrogate_pair_costs_only_that_character():
    assert read(pdf("text", title="T").replace(b"(T)", b"<FEFF004F0061007200730020D83D>"), PDF).title == "Oars"
