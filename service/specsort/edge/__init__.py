"""An edge box and its hub: the same program at both ends of one link."""
