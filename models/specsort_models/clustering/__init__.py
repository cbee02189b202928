"""Fuzzy clustering. The estimators are not imported here, because serving needs the kernels without them."""
