"""The cutting-plane loop, and what every search builds on it."""
