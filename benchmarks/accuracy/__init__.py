"""Accuracy, gate and confidence figures on public data; see docs/accuracy.md."""
