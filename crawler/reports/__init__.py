"""What an operator can see. Every report reads a snapshot, so it works beside a running crawl."""

from crawler.reports.broken import BrokenLink as BrokenLink, broken as broken
from crawler.reports.status import (
    Progress as Progress,
    SiteStatus as SiteStatus,
    Status as Status,
    progress as progress,
    status as status,
)
from crawler.reports.why import Why as Why, why as why
