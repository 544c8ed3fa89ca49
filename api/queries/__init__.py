"""What people look for: counts of queries by day, and of the results that were opened.

Nothing here is told who searched, and no search waits for it or fails with it.
"""
