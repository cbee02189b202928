"""Version 1 of the model file in today's terms. It had one output, and other names for some arrays."""

from typing import Any

_OLD_NAMES = {
    "axis/": "settings/",
    "outputs/0/decision/": "settings/",
    "outputs/0/head/": "head/",
    "class_profiles/": "portrait/",
    "gate/fixed_scale.": "gate/fixed_strength.",
    "gate/scale_range.": "gate/strengths.",
    "gate/mean_range.": "gate/levels.",
}


def manifest_fields(old: dict[str, Any], features: int) -> dict[str, Any]:
    return old | {"outputs": [{"kind": "classes", "head": old["head"], "features": features}]}


def entry_name(name: str) -> str:
    return next((name.replace(new, old) for new, old in _OLD_NAMES.items() if name.startswith(new)), name)
