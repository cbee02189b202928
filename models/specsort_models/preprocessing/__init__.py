"""Steps that turn a spectrum into another spectrum."""
