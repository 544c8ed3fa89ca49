"""How the network may be reached: addresses, certificates, proxies and credentials.

A private address must have been named by the user, and a secret goes to one origin only.
"""
