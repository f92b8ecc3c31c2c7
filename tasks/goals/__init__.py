"""Goals, and other tasks that ask only that every optimal policy be acceptable."""
