"""Second looks at what is stored: recomputing, comparing, reclassifying and exporting."""
