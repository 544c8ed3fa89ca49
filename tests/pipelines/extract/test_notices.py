import pytest

from pipelines.extract.notices import notice
from tests.pipelines.documents import read
from tests.web import filler

FORM = '<form><label>Name <input></label><label>Password <input type="password"></label></form>'
ARTICLE = f"<p>{filler(200)}"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<title>Page not found | Club</title>Try the search.", "soft_404"),
        ("<title>Club</title><h2>Oops! That page can’t be found.</h2>", "soft_404"),
        ("<title>Fehler 404</title>Die Seite fehlt.", "soft_404"),
        ("<h1>Страница не найдена</h1>", "soft_404"),
        (f"<title>404 Not Found</title>{ARTICLE}", None),
        ("<title>Club</title><p>Sorry, page not found.", "soft_404"),
        (f"<title>404 Not Found</title>{filler(70)}", None),
        ("<title>What to do when a page is not found</title>Ask us.", None),
        ("<title>Room 404</title>It has a sea view.", None),
        ("<h1>Errors</h1><h2>Not found</h2>The key is absent.", None),
        (f"<title>Club - Log in</title><p>Members only, please. {FORM}", "sign_in"),
        (f"<h1>Staff area</h1>{FORM}", "sign_in"),
        (f"<title>Hours</title><p>Open daily.</p><div>{FORM}</div>", None),
        (f"<title>Hours</title><h1>Hours</h1><p>Open daily.</p><div><h3>Log in</h3>{FORM}</div>", None),
        (f"<title>Hours</title><p>Open daily.</p><div><h3>Log in</h3>{FORM}</div>", None),
        (f"<title>How to log in</title>{ARTICLE}{FORM}", None),
        ("<title>How to log in</title>Ask for a password.", None),
        ("<title>Firmware 2.404</title>It starts faster.", None),
        (f"<title>How to log in</title><header>{FORM}</header><p>Give your staff number.", None),
        (f"<title>login</title><p>It stores a token.<!-- {FORM} -->", None),
        (f"<title>Contact</title><p>Ann Smith<p>01234 5678<div>{FORM}</div>", None),
        (f"<h1>Staff area</h1>{FORM}<p>© Club", "sign_in"),
        ("<h1>Tervetuloa</h1><form><input name=u><input type=password><button>Jatka</button></form>", "sign_in"),
        (f"<h1>Sign in</h1><aside>{FORM}</aside>", "sign_in"),
    ],
)
def test_a_notice_says_so_and_little_else(markup, expected):
    assert notice(read(markup), markup.encode()) == expected


@pytest.mark.parametrize(("title", "expected"), [("404 - Blue kettle", None), ("404 - Not found", "soft_404")])
def test_an_item_may_have_the_number_404(title, expected):
    assert notice(read(f"<title>{title}</title>Two litres", url="http://h.test/item?id=404"), b"") == expected


def test_an_archive_of_another_crawler_is_added_without_its_notices(project):
    def capture(name, text):
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{text}"
        head = f"WARC-Type: response\r\nWARC-Target-URI: http://a.test/{name}\r\nWARC-Date: 2024-01-20T00:00:00Z"
        return f"WARC/1.0\r\n{head}\r\nContent-Length: {len(block)}\r\n\r\n{block}\r\n\r\n"

    pages = {"real": "heron", "lost": "<h1>Page not found</h1>", "staff": f"<h1>Sign in</h1>{FORM}"}
    (project.folder / "a.warc").write_text("".join(capture(*page) for page in pages.items()))
    assert project.firkin("add", "a.warc", "--json").json["skipped_by_type"] == {"soft_404": 1, "sign_in": 1}
    assert [result.url for result in project.search("site:a.test")] == ["http://a.test/real"]
