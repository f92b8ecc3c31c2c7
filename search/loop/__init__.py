"""This package holds the cutting-plane loop and the parts that all searches share."""
