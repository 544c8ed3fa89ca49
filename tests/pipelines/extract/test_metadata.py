import pytest

from tests.pipelines.documents import read

DAY = 1706659200  # 31 January 2024


@pytest.mark.parametrize(
    ("markup", "header", "expected"),
    [
        ('<META NAME="ROBOTS" CONTENT="NOINDEX">', "", "noindex"),
        ('<p><meta name=firkinbot content="none">', "", "noindex nofollow"),
        ('<meta name=otherbot content="none">', "", ""),
        ('<meta name=robots content="max-image-preview: none, noarchive">', "nosnippet", "nosnippet noarchive"),
        ("", "otherbot: noindex, nofollow\nnoarchive", "noarchive"),
        ("", "otherbot: noindex, FirkinBot: nofollow, max-snippet: 0", "nofollow nosnippet"),
        ("", "unavailable_after: Wed, 31 Jan 2099 10:00:00 GMT, noindex", "noindex"),
    ],
)
def test_robots_rules(markup, header, expected):
    page = read(markup, x_robots_tag=header)
    assert [
        rule for rule in ("noindex", "nofollow", "nosnippet", "noarchive") if getattr(page, rule)
    ] == expected.split()


@pytest.mark.parametrize(
    ("markup", "headers", "name", "expected"),
    [
        ("<title> A\n b ¶</title>", {}, "title", "A b"),
        ("<svg><title>icon</title></svg>", {}, "title", ""),
        ("<meta property=og:description content=b><meta name=Description content=a>", {}, "description", "a"),
        ("<link rel=Canonical href=/a>", {"link": "</b>; rel=canonical"}, "canonical", "http://h.test/a"),
        ("", {"link": '</a>; rel=next, </b,c>; rel="canonical"'}, "canonical", "http://h.test/b,c"),
        ("<link rel=canonical href=file:///a>", {}, "canonical", ""),
        ("<html lang=PT-br>", {"content_language": "de"}, "lang", "pt"),
        ("", {"content_language": "de"}, "lang", "de"),
        ("<meta name=date content=2024-01-31>", {"last_modified": "1 Jan 2020 00:00 GMT"}, "date", DAY),
        ("<meta name=date content=soon>", {"last_modified": "Wed, 31 Jan 2024 00:00:00 GMT"}, "date", DAY),
        ('<script type=application/ld+json>{"dateModified":"2024-01-31T01:00+01:00"}</script>', {}, "date", DAY),
        ("<article><time datetime=2024-01-31>today</time></article>", {}, "date", DAY),
        ("<meta http-equiv=refresh content='0; ./a'>", {}, "refresh", "http://h.test/d/a"),
        ("", {"refresh": "1;url=/a"}, "refresh", "http://h.test/a"),
        ("<meta http-equiv=refresh content='0;url=page#x'>", {}, "refresh", ""),
        ("<meta http-equiv=refresh content=30>", {}, "refresh", ""),
        ("<meta http-equiv=refresh content='600;url=/logout'>", {}, "refresh", ""),
        ("<noscript><meta http-equiv=refresh content='0;url=/nojs'></noscript>", {}, "refresh", ""),
    ],
)
def test_what_a_page_says_of_itself(markup, headers, name, expected):
    assert getattr(read(markup, **headers), name) == expected


def meta(name, content):
    return f"<meta property=article:{name}_time content='{content}'>"


@pytest.mark.parametrize(
    ("markup", "path", "published", "changed"),
    [
        (meta("published", "2024-01-31") + meta("modified", "2024-02-02"), "2024/01/01/a", 0, 2),
        (meta("published", "Wed, 01/31/2024 - 00:00") + meta("modified", "0001-01-01T00:00:00Z"), "a", 0, 0),
        ("<h1>T</h1><p>By Jo | 31 January 2024 | Updated Feb 1, 2024<p>Text", "2024/01/01/a", 0, 1),
        ("<html lang=de><h1>T</h1><p>31. Januar 2024", "a", 0, 0),
        ("<h1>T</h1><h2>U</h2><p>Text<p>Last updated on 2024-02-01.", "a", None, 1),
        ("<h1>T</h1>", "2024/01/31/a", 0, 0),
        ("<h1>T</h1>", "news/2024-01-31-a.html", 0, 0),
        ("<h1>T</h1><p>The pier fell on 31 January 2024.", "item/2024013199", None, 9),
        ("<p>31 January 2024<h1>T</h1><p>Opens 1 May 2099", "a", None, 9),
        ('<script type=application/ld+json>{"comment": [{"datePublished": "2024-01-31"}]}</script>', "a", None, 9),
    ],
    ids=range(10),
)
def test_a_pages_own_dates_come_before_last_modified(markup, path, published, changed):
    page = read(markup, url=f"http://h.test/{path}", last_modified="Fri, 09 Feb 2024 00:00:00 GMT")
    assert [date and (date - DAY) / 86_400 for date in (page.published, page.date)] == [published, changed]
