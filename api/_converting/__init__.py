"""The public functions that put a reward or a problem into another form."""
