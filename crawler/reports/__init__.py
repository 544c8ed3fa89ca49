"""What an operator can see. Every report reads a snapshot, so it works beside a running crawl."""

from crawler.reports.broken import BrokenLink, broken
from crawler.reports.status import Progress, SiteStatus, Status, progress, status
from crawler.reports.why import Why, why

__all__ = ["BrokenLink", "Progress", "SiteStatus", "Status", "Why", "broken", "progress", "status", "why"]
