"""From fetched bytes to a stored, indexed page."""

from pipelines.items.page import Block, Fetched, Link, Page

__all__ = ["Block", "Fetched", "Link", "Page"]
