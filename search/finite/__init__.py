"""Deciding a task whose rewards take finitely many values."""
