"""One router for each audience.

Routes validate, ask the engine and render. They hold no state.
"""
