"""What the headings of a table's other columns, or title rows, mean."""

import re
from collections import Counter
from collections.abc import Sequence

from specsort_drivers.formats.unit_names import fold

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
    r"|instrument|device|note|comment|remark|set|split|fold|unit|sample)s?(?:\b.*|\d+|[a-z])|日期|时间|备注|重复|批次"
)
_STATISTIC = re.compile(
    r"(?:grand )?totals?|mean|median|st(?:andar)?d?\.? ?dev(?:iation|\.)?|mittelwert|summe|moyenne|promedio"
    r"|平均值?|合计|标准差"
)
# These are also names, grades and abbreviations.
_MAYBE_STATISTIC = re.compile(r"sum|average|avg|min|max|r?sd|std|cv")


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


def summaries(named: Sequence[tuple[str, Sequence[str]]]) -> set[int]:
    """Which of a table's spectra are means, totals and the like, by their texts under each heading."""
    sure: set[int] = set()
    maybe: set[int] = set()
    worded: set[int] = set()
    for heading, texts in named:
        is_id, counts = names_sample(heading), Counter(texts)
        folded = {text: fold(text) for text in counts if len(text) < 20 and not text[-1:].isdigit()}
        for found, words in ((sure, _STATISTIC), (maybe, _MAYBE_STATISTIC)):
            telling = {text for text, plain in folded.items() if words.fullmatch(plain)}
            for at in (at for at, text in enumerate(texts) if text in telling):
                text = texts[at]
                is_run = texts[max(at - 1, 0) : at + 2].count(text) > 1
                is_a_class = counts[text] > 1 and (is_run or names_spectra(heading))
                if is_id or not (at in worded or is_a_class):
                    found.add(at)
        worded.update(at for at, text in enumerate(texts) if text and not text.isdigit())
    end = len(named[0][1]) - 1 if named else 0
    for at in sorted(maybe, reverse=True):
        if at == end or not sure.isdisjoint((at - 1, at + 1)):
            sure.add(at)
    return sure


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
