"""This package reduces an order to a linear system."""
