"""What the headings of a table's other columns, or title rows, mean."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from specsort_drivers.formats.unit_names import fold, y_unit_in

_log = logging.getLogger(__name__)

# What the title row is called that has no key of its own, being the one that names the axis.
NAME_ROW = "heading"
_NUMBERED = r"(?:[ .-]?(?:id|no\.?|nr\.?|number|nummer|name|code))?"
_SAMPLE = re.compile(
    rf"(?:sample|specimen|proben?|[eé]chantillon|muestra|amostra|campione)s?{_NUMBERED}|样[品本](?:编号|号|名称?)?"
)
_NAME = re.compile(
    r"id|name|file ?(?:name)?|spectrum(?: ?(?:id|name))?|barcode|title|no\.?|nom|编号|序号|名称"
)
_CLASS = re.compile(
    r"(?:label|class|classe|klasse|clase|category)(?:e?s)?(?:[ .-]?(?:name|label))?|类别|标签|分类"
)
_KIND = re.compile(
    r"(?:group|type|variety|species|grade|cultivar|origin|country|level|target|sorte|y)\b.*|品种|等级|产地"
)
_CIRCUMSTANCE = re.compile(
    r"(?:rep|replicate|repeat|run|scan|measurement|session|day|date|time|batch|lot|supplier|operator|analyst|user"
    r"|instrument|device|note|comment|remark|set|split|fold|unit|sample|outlier)s?(?:\b.*|\d+|[a-z])|日期|时间|备注|重复|批次"
)
_SPLIT = re.compile(
    r"(?:(?:external|internal|independent|cross)[ -]?)?"
    r"(?:train(?:ing)?|test(?:ing)?|val|valid|validat(?:e|ion)|cal|calib|calibrat(?:e|ion)|pred|prediction|tun(?:e|ing)"
    r"|hold[ -]?out|dev)(?:[ -]?(?:set|data|ext|external|\d))?|训练集|测试集|验证集|校正集"
)
_FLAG = {"true", "false", "yes", "no", "wahr", "falsch", "vrai", "faux"}
_REFERENCE = re.compile(
    r"(?:(?:dark|white|ref\.?|reference|background|bkg|baseline|wr)\b ?){1,2}"
    r"(?:spectrum|scan|signal|counts|current|intensity|raw)? ?(?:[(\[].*)?|.*\((?:ref\.?|reference)\)"
)
_MAYBE_SAMPLE = re.compile(r"dark|white|ref\.?|reference|.*\)")
_SIGNAL = re.compile(
    r"(?:(?:raw|sample|target|scope|signal|intensity|counts|spectrum)\b ?){1,2}\d* ?(?:[(\[].*)?|.*\(target\)"
)


def names_sample(heading: str) -> bool:
    return is_sample(heading) or is_name(heading)


def is_sample(heading: str) -> bool:
    return bool(_SAMPLE.fullmatch(fold(heading)))


def is_name(heading: str) -> bool:
    """An id that may be each spectrum's own rather than its sample's."""
    return bool(_NAME.fullmatch(fold(heading)))


def is_class(heading: str) -> bool:
    return bool(_CLASS.fullmatch(fold(heading).removeprefix("sample ")))


def is_kind(heading: str) -> bool:
    """A property that is often the class, even where its values are numbers."""
    return bool(_KIND.fullmatch(fold(heading).removeprefix("sample ")))


def is_circumstance(text: str) -> bool:
    """How, when or by whom a spectrum was taken: never the class unless the user says so."""
    return bool(_CIRCUMSTANCE.fullmatch(fold(text))) and not is_kind(text)


def names_spectra(heading: str) -> bool:
    """Whether what stands under the heading is the user's own names, whatever words they are."""
    return names_sample(heading) or is_class(heading) or is_kind(heading)


def is_split(texts: Iterable[str]) -> bool:
    """Whether these words divide a data set for training and testing."""
    return all(_SPLIT.fullmatch(fold(text)) for text in set(texts) if text)


def is_flag(texts: Iterable[str]) -> bool:
    return all(fold(text) in _FLAG for text in set(texts) if text)


def is_reference(name: str) -> bool:
    """True of "Dark" and "white reference", but not of "dark chocolate"."""
    return bool(_REFERENCE.fullmatch(fold(name)))


def is_signal(name: str) -> bool:
    """What stands beside a dark and a reference as the measurement itself."""
    return bool(_SIGNAL.fullmatch(fold(name)))


def is_measured(name: str) -> bool:
    return is_signal(name) or bool(y_unit_in(name))


def references_among(names: Sequence[str]) -> set[int]:
    """Which spectra are the dark or the reference of the others."""
    found = {at for at, name in enumerate(names) if is_reference(name)}
    words = {fold(names[at]) for at in found}
    is_pair = "dark" in words and not words.isdisjoint(("ref", "ref.", "reference"))
    if found and not (is_pair or all(is_measured(name) for at, name in enumerate(names) if at not in found)):
        # Beside other names, "Dark" and "White" may be chocolates; "dark current" and "background" are not.
        found = {at for at in found if not _MAYBE_SAMPLE.fullmatch(fold(names[at]))}
    if 0 < len(found) < len(names) - 1:  # among several spectra, one may have been a reference material
        _log.warning("Left out as dark or reference: %s.", ", ".join(repr(names[at]) for at in sorted(found)))
    return found if len(found) < len(names) else set()


def is_raw_signal(heading: str) -> bool:
    """What an absorbance was computed from."""
    return bool(
        re.search(
            r"\b(?:ref|reference|signal|dark|white|background|raw|counts|intensity|target|dn|(?:ir)?rad)\b",
            fold(heading),
        )
    )


def distinct(headings: list[str]) -> list[str]:
    """Number the repeats: "note", "note 2"."""
    seen: Counter[str] = Counter()
    names = []
    for heading in headings:
        seen[heading] += 1
        names.append(heading if seen[heading] == 1 else f"{heading} {seen[heading]}")
    return names
