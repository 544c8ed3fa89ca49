"""Learning a site's template, and taking it off a page.

A template is applied at indexing. The stored page keeps all its text, so a better template needs no new crawl.
"""
