"""Writing barrels, and merging them.

There is one writer. A commit lands in one transaction, and no merge changes the result of any search.
"""
