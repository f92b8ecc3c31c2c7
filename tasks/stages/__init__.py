"""Goals that need memory: their automata, and the products on which they are plain goals."""
