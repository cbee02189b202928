"""Moving a frozen model to another instrument, or into another season."""
