"""The checkers of a "no": does this certificate refute the task? There is one for each kind of certificate."""
