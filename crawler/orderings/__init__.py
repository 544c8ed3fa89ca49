"""What to fetch first. An ordering turns each fetched page into signals for the URLs that it links to."""

from crawler.orderings.options import OrderOptions as OrderOptions
from crawler.orderings.order import NAMES as NAMES, Order as Order
