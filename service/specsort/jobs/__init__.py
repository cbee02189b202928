"""Long work, such as training, in processes of its own, so that it never holds up classification."""
