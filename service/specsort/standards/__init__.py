"""Standardising an instrument: its standards, and the models that are moved to it with them."""
