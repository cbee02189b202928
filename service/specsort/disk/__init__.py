"""The space that the service stores in, and how long it will last."""
