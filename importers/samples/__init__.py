"""Models that are estimated from sampled steps. Unlike every other import, they are not exact, and say so."""
