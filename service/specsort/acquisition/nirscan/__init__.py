"""NIRscan units in the service, on USB or a UART."""
