"""The reduction from 3-SAT to binary rewards, which shows that finite values are NP-hard."""
