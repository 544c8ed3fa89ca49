import pytest

from crawler.visit.notices import notice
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
    ],
)
def test_a_notice_says_so_and_little_else(markup, expected):
    assert notice(read(markup), markup.encode()) == expected
