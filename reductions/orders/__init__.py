"""The linear systems of an order."""
