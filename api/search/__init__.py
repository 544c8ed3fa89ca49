"""Running a search, knowing no route.

The event loop never searches, and a search is admitted or refused at once.
"""
