"""This package decides a task whose rewards take finitely many values."""
