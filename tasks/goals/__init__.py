"""Goals: what should happen, with no word of which policy does it."""
