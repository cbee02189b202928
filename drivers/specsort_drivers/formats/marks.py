"""What a simulator writes into a text field of its files, so that they are never taken for measurements."""

# Nine letters fill the source field of an SPC file.
SIMULATED = "SIMULATED"
