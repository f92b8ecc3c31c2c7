"""This package gives a running call its deadlines, progress, statistics, files and child processes."""
