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
