"""The papers' supervised classifiers."""
