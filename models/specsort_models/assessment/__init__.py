"""Answers beside the truth, and how far the figures from them can be trusted."""
