"""This package reduces 3-SAT to binary rewards, which shows that deciding among finite values is NP-hard."""
