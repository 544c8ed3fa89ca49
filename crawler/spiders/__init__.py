"""The spiders that come with Firkin.

A spider says what a page is worth. When a URL is fetched is the frontier's to decide.
"""
