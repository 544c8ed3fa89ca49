"""Pages that are empty without their scripts, filled in by Chromium.

The browser has no network. Whatever a page asks for, the crawler fetches by its own rules, or refuses.
"""
