"""Steps that turn a spectrum into a few numbers, and the plainest classifier of such numbers."""
