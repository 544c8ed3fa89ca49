"""Fetching over http and https as a browser does: sloppy answers, cookies and log-ins.

Cookies live in memory only, and go back to the origin that set them.
"""
