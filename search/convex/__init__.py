"""This package decides a SOAP or an order, whose realizing rewards are the solutions of one linear system."""
