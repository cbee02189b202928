"""Stand-ins for the instruments, below the level of the drivers."""
