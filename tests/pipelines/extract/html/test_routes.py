from tests.pipelines.documents import read

HOME = "http://h.test/docs/"
BODY = """<link rel="canonical" href="/docs/"><h1 id="top">Guide</h1>
<h2 id="setup"><a href="#/guide?id=setup">Setup</a></h2>
<p><a href="#/faq">FAQ</a> <a href="#!/old">Old</a> <a href="#/item?id=5">Item</a> <a href="#top">Top</a>"""


def test_only_a_rendered_page_links_to_routes():
    assert read(BODY, url=HOME).links == []
    links = read(BODY, url=f"{HOME}#/guide", x_firkin_rendered="1").links
    assert [link.url.removeprefix(HOME) for link in links] == ["#/faq", "#!/old", "#/item?id=5"]


def test_no_section_leads_off_its_route():
    page = read(BODY, url=f"{HOME}#/guide", x_firkin_rendered="1")
    assert [block.anchor for block in page.blocks if block.level] == ["/guide", "/guide?id=setup"]
    assert page.canonical == ""


def test_a_route_to_a_heading_names_its_page_as_canonical():
    for route in ("#/guide?id=setup", "#/guide#setup"):
        assert read(BODY, url=HOME + route, x_firkin_rendered="1").canonical == f"{HOME}#/guide"
