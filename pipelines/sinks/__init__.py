"""Writing to a data folder, for a crawl or for a command.

Only the holder of the folder's lock writes. Anyone else leaves a durable command for it.
"""
