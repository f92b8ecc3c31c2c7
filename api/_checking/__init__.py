"""The public functions that judge a given reward or result."""
