"""Methods that predict a quantity."""
