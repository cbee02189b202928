"""The arrays and kernels of a frozen model."""
