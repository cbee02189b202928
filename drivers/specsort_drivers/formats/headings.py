"""What the headings of a table's other columns, or title rows, mean."""

import re
from collections import Counter

from specsort_drivers.formats.unit_names import fold

# What the title row is called that has no key of its own, being the one that names the axis.
NAME_ROW = "heading"
_NUMBERED = r"(?:[ .-]?(?:id|no\.?|nr\.?|number|name|code))?"
_SAMPLE = re.compile(
    rf"(?:sample|specimen|probe|[eé]chantillon|muestra|amostra|campione)s?{_NUMBERED}|样[品本](?:编号|号|名称?)?"
)
_NAME = re.compile(r"id|name|file ?(?:name)?|spectrum(?: ?(?:id|name))?|title|no\.?|nom|编号|序号|名称")
_CLASS = re.compile(
    r"(?:label|class|classe|klasse|clase|category)(?:e?s)?(?:[ .-]?(?:name|label))?|类别|标签|分类"
)
_KIND = re.compile(
    r"(?:group|type|variety|species|grade|cultivar|origin|country|level|target|y)\b.*|品种|等级|产地"
)
_CIRCUMSTANCE = re.compile(
    r"(?:rep|replicate|repeat|run|scan|measurement|session|day|date|time|batch|lot|supplier|operator|analyst|user"
    r"|instrument|device|note|comment|remark|set|split|fold|unit|sample)s?(?:\b.*|\d+|[a-z])|日期|时间|备注|重复|批次"
)
_SUMMARY = re.compile(
    r"(?:grand )?totals?|sum|mean|average|avg|median|min|max|sd|std|stdev|std dev|平均值?|合计"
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


def is_summary(text: str) -> bool:
    return bool(_SUMMARY.fullmatch(fold(text)))


def is_raw_signal(heading: str) -> bool:
    """What an absorbance was computed from."""
    return bool(
        re.search(r"\b(?:ref|reference|signal|dark|white|background|raw|counts|intensity)\b", fold(heading))
    )


def distinct(headings: list[str]) -> list[str]:
    """Number the repeats: "note", "note 2"."""
    seen: Counter[str] = Counter()
    names = []
    for heading in headings:
        seen[heading] += 1
        names.append(heading if seen[heading] == 1 else f"{heading} {seen[heading]}")
    return names
