"""This package reduces a set of acceptable policies (a SOAP) to a linear system."""
