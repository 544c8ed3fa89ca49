"""What commands read from files and write to them: folders, WARC, JSON Lines and judged queries.

Nothing is passed over in silence: a bad part is reported with its place in the file, and the rest are counted.
"""
