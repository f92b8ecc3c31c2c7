"""Readers and writers of our own files, and of logs. This package is private: import from `rewardsmith`."""
