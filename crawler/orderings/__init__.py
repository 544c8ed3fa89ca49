"""What to fetch first. An ordering turns each fetched page into signals for the URLs that it links to."""

from crawler.orderings.options import OrderOptions
from crawler.orderings.order import NAMES, Order

__all__ = ["NAMES", "Order", "OrderOptions"]
