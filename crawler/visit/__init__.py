"""One lease, from its admission to its outcome.

Any step may end a lease, but only through the recorder, and only once whatever page came of it is durable.
"""
