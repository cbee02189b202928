"""The default recipe: an average of many regularised discriminants, weighted by held-out performance."""
