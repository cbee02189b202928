"""The names in a class map of camera pixels."""

BACKGROUND = "background"
UNUSABLE = ("saturated", "dead")
# A legend is the background, the classes, and then these.
FLAGS = ("ambiguous", "unknown", *UNUSABLE)


def legend_name(name: str) -> str:
    """A class's entry in a legend. One of seeds may well be called "dead"."""
    return f"{name} (class)" if name in (BACKGROUND, *FLAGS) else name
