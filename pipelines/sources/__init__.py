"""What commands read from files: folders, WARC, JSON Lines and judged queries.

Nothing is passed over in silence: a bad part is reported with its place in the file.
"""
