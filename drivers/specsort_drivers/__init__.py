"""File formats, instrument drivers and their simulators."""
