"""Passages for programs that read: cutting a page into them, and scoring them by words and meaning.

A passage is text that its page lets be quoted. It lies in one section, and splits no sentence or block of code.
"""
