"""What a site asks of a crawler: robots.txt, delays and rest.

No page is asked for until its origin's robots.txt is known, and the longest delay that applies wins.
"""
