"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called as `progress(done, total, what)`. It may raise to cancel.
Progress = Callable[[int, int, str], object]
