"""Pages for people: templates, static files and what fills them.

Text from a crawled page or a user is always escaped, and the search page works without JavaScript.
"""
