"""What an operator can see. Every report reads a snapshot, so it works beside a running crawl."""

from crawler.admin.reports.alerts import Alert as Alert
from crawler.admin.reports.broken import BrokenLink as BrokenLink, broken as broken
from crawler.admin.reports.status import (
    Progress as Progress,
    SiteStatus as SiteStatus,
    Status as Status,
    progress as progress,
    status as status,
)
from crawler.admin.reports.why import Why as Why, why as why
