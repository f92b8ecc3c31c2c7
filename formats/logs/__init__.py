"""Logged steps and preferences, from spreadsheets, data frames and arrays."""
