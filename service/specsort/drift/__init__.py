"""Whether an instrument's results still fit its model as they did at first."""
