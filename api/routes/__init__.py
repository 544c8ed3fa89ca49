"""One router for each audience. Routes validate, ask the engine and render; they hold no state."""
