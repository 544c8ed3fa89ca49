"""When pages are revisited, and when their loss is believed.

The old copy of a page is served until its removal has been decided for the site as a whole.
"""
