"""The checkers of a "yes": does this reward realize the task? There is one for each kind of task."""
