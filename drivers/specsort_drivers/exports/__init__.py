"""Instruments that are driven by their own software, and export files to a folder."""
