"""Dates as people and programs write them. They are kept as seconds since 1970; with no zone, a date is in UTC."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache

_MONTH, _DAY, _YEAR = r"[^\W\d_]{3,12}\.?", r"[0-3]?\d(?:st|nd|rd|th|er|\.|º)?", r"(?:19|20)\d\d"
YEAR = re.compile(_YEAR)  # a far quicker search, which most texts fail
# Where a text may have a date, with its weekday and its time. Whether a word is a month is for `timestamp` to say.
WRITTEN = re.compile(
    rf"(?:\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*),? )?(?<![\d.])(?P<day>{_YEAR}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_YEAR} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]"
    rf"|\b{_DAY}[ -](?:of |de )?{_MONTH},?[ -](?:de )?{_YEAR}|\b{_MONTH} {_DAY},? {_YEAR})(?!\d)"
    r"(?:(?:T|,? (?:\w{1,3} )?)\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm]\b)?)?"
)

# What programs write for no date: the zero of one clock or another, in any time zone.
_ZEROS = [date(year, 1, 1) for year in (1601, 1753, 1900, 1904, 1970, 1980)]
_EARLIEST = datetime(1600, 1, 1, tzinfo=UTC).timestamp()
_AHEAD = 2 * 86_400  # for time zones and wrong clocks
_LONGEST = 80
_LANGUAGES = "en de fr es pt it nl pl ru uk cs sv da nb fi tr id ro hu el ca"
_RFC_5322 = re.compile(r"(?:\w{3}, )?\d\d? \w{3} \d{2,4} \d\d?:\d\d(?::\d\d)? (?:[A-Z]{1,3}(?<![AP]M)|[+-]\d{4})")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_DAY_FIRST = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d?)\.(\d{4})")  # nobody who writes dots puts the month first
_FOREIGN = re.compile(r"(?![ap]m\b)\b[^\W\d_]+\.?|(?<=\d)(?:er|º|\.(?= ))", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\d{4}(?:[-/.]\d|\d{4})")


@lru_cache(1024)
def timestamp(text: str, lang: str = "") -> int | None:
    """None unless the date cannot be misread, as 01/02/2024 can. `lang` settles which month a name means."""
    if not (text := text.strip()) or len(text) > _LONGEST:
        return None
    if partial := re.fullmatch(r"(\d{4})(-\d\d)?", text):
        text = f"{partial[1]}{partial[2] or '-01'}-01"
    with suppress(ValueError, ArithmeticError):
        moment = _parsed(text, lang)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def real_date(text: str, lang: str = "") -> int | None:
    """The same for what a page or a listing says, which may be a placeholder, or lie in the future."""
    text = text.strip()
    seconds = int(text[:10]) if re.fullmatch(r"1[0-9]{9}(?:[0-9]{3})?", text) else timestamp(text, lang)
    if seconds is None or not _EARLIEST < seconds < time.time() + _AHEAD:
        return None
    day = datetime.fromtimestamp(seconds, UTC).date()
    return None if any(-2 <= (day - zero).days <= 0 for zero in _ZEROS) else seconds


def _parsed(text: str, lang: str) -> datetime:
    if _RFC_5322.fullmatch(text):  # it knows the American zones
        return parsedate_to_datetime(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = _DAY_FIRST.sub(r"\3-\2-\1", _EAST_ASIAN.sub(r"\1-\2-\3 ", text)).replace(" - ", " ")
    try:
        return _in_english(text)
    except ValueError:
        return _in_english(_FOREIGN.sub(lambda word: _month(word[0], lang), text))


def _in_english(text: str) -> datetime:
    """Read twice, with other defaults and the other order of day and month: a date that is whole and clear agrees."""
    from dateutil.parser import parse  # most sites write only the standard forms

    first = parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    second = parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not _YEAR_FIRST.search(text))
    if first != second or str(first.year) not in text:
        raise ValueError(text)
    return first


def _zone(name: str | None, offset: int | None) -> int:
    return offset or 0


def _month(word: str, lang: str) -> str:
    """In English, or "" for any other word, such as a weekday or "de"."""
    name = word.lower().rstrip(".")
    return next(filter(None, (_months(each).get(name) for each in (lang, *_LANGUAGES.split()))), "")


@cache
def _months(lang: str) -> dict[str, str]:
    """The English for each of a language's names for a month."""
    from babel import dates, localedata

    if not localedata.exists(lang):
        return {}
    english = dates.get_month_names("wide", locale="en")
    return {
        name.lower().rstrip(".").split()[-1]: english[number]
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in dates.get_month_names(width, context, lang).items()
    }
