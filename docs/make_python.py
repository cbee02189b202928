"""Write python.md from the docstrings of the public names: `python docs/make_python.py`."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import specsort

PAGE = Path(__file__).with_name("python.md")
_OPENING = """# Python reference

`python docs/make_python.py` writes this page from the docstrings of `specsort`; `help()` shows them whole."""
# The other classes are returned or raised, never built by users.
_BUILT = ("Spectra", "Client")
_WITH_SECTIONS = ("read", "train", "Spectra", "Model", "Classification", "Client")


def _call(name: str, function: Callable[..., Any]) -> str:
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    # A default that is an object would print all its fields.
    return "`" + name + re.sub(r"=(\w+)\([^()]+\)", r"=\1()", str(inspect.Signature(parameters))) + "`"


def _paragraphs(thing: Any) -> list[str]:
    return inspect.cleandoc(thing.__doc__ or "").split("\n\n")


def _markdown(paragraph: str) -> str:
    """Arguments become a list, and attributes a sentence that names them."""
    entries = re.findall(r"^ {4}(\w[\w, ]*): (.*)", re.sub(r"\n {8}", " ", paragraph), re.MULTILINE)
    if paragraph.startswith("Args:"):
        return "\n".join(f"- `{name}`: {text}" for name, text in entries)
    if paragraph.startswith("Attributes:"):
        return f"It has the attributes `{', '.join(name for name, _ in entries)}`."
    return paragraph


def _section(name: str, thing: Any) -> list[str]:
    call = [_call(name, thing)] if inspect.isfunction(thing) or name in _BUILT else []
    return [f"## {name}", *call, *map(_markdown, _paragraphs(thing))]


def _item(name: str, thing: Any) -> str:
    head = _call(name, thing) if inspect.isfunction(thing) else f"`{name}`"
    return f"- {head}: {_paragraphs(thing)[0]}".removesuffix(": ")


def page() -> str:
    public = {name: getattr(specsort, name) for name in specsort.__all__}
    parts = [_OPENING]
    for name in _WITH_SECTIONS:
        thing = public.pop(name)
        members = [
            _item(key, member)
            for key, member in vars(thing).items()
            if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
        ]
        parts += [*_section(name, thing), "\n".join(members)]
    parts += ["## Others", "\n".join(_item(name, thing) for name, thing in public.items())]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
