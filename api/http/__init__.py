"""What is around every request: tokens, CORS, safety headers and the state that routes share.

A cookie counts only for reading, so no other site can make a browser change anything.
"""
