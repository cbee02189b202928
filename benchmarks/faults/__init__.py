"""The fault run: real processes on loopback are killed, cut off, filled up and flooded. Linux only."""
