"""Certificates, and the checker that rederives every answer from the problem.

This package is private: import from `rewardsmith`.
"""
