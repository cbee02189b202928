"""Readers for instrument exports and tables."""
