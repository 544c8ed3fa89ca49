"""What to fetch first. An ordering turns each fetched page into signals for the URLs that it links to.

A priority depends only on a URL's own signals, so no other URL's change can disturb it.
"""
