"""Each spectrum's class and sample id: from the options, headings, subfolders or names, in that order."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from specsort_drivers.formats import headings
from specsort_drivers.formats.file_names import parse_file_name, telling_folders
from specsort_drivers.formats.merged_cells import fill_merged
from specsort_drivers.formats.name_patterns import match_pattern, without_replicate, word_parts
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.references import (
    Wanted,
    are_ids,
    from_columns,
    from_file,
    is_quantity,
    with_quantities,
)
from specsort_drivers.formats.tables.plain import Custom
from specsort_drivers.formats.unit_names import fold, names_axis
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra, one_spelling

_Columns = dict[str, list[str]]
_LONGEST_NAME = 255
_COUNTED = re.compile(r"(?:s|sample|no\.?|#)?[ _-]?\d{1,4}", re.I)


def identify(
    spectra: Spectra, options: ReadOptions, *, need_labels: bool = False, wanted: Wanted | None = None
) -> Spectra:
    """Set labels, samples and quantities. With `need_labels`, whatever is missing or in doubt is an error.

    Spectra with quantities need no classes, so none are guessed for them.
    """
    columns = _columns(spectra, options)
    if wanted and wanted.values:
        tops = ["".join(path[:1]) for path in _folders(spectra)[0]]
        if all(tops) and not options.label_from and are_ids(tops, wanted.values, options):
            spectra = spectra.replace(samples=tops)  # each subfolder holds the scans of one sample
        else:
            spectra = _named(spectra, columns, options, need_labels, guess=False)
        assert spectra.samples is not None
        return with_quantities(spectra, from_file(spectra.samples.tolist(), wanted, options))
    custom = Custom("," if any(entry.get("decimal") == "comma" for entry in spectra.metadata) else ".")
    if not (found := from_columns(columns, wanted, custom, options) if wanted else {}):
        return _named(spectra, columns, options, need_labels, guess=True)
    taken = {fold(column.heading) for column in found.values()} - {fold(options.label_from or "")}
    others = {heading: texts for heading, texts in columns.items() if fold(heading) not in taken}
    return with_quantities(_named(spectra, others, options, need_labels, guess=False), found)


def _named(
    spectra: Spectra, columns: _Columns, options: ReadOptions, need_labels: bool, guess: bool
) -> Spectra:
    columns, (folders, splits) = fill_merged(columns), _folders(spectra)
    name_column = _name_column(columns, options)
    names, samples = _names(spectra, columns.get(name_column or ""))
    matched = match_pattern(options.pattern, names) if options.pattern else {}

    labels = _stated_labels(spectra, columns, matched, folders, options)
    if labels is None and guess:
        choices = _label_choices(columns, name_column, names)
        # True and false may as well mark a test set or an outlier, so they are offered but not taken.
        if len(choices) == 1 and not headings.is_flag(*choices.values()):
            ((source, labels),) = choices.items()
            if source == f"“label from: {name_column}”":
                name_column, samples = None, _names(spectra, None)[1]
        elif need_labels:
            raise _no_labels(choices, columns)
    if labels is not None:
        labels = one_spelling([_whole(label) for label in labels])
        if need_labels and "" in labels:
            raise DataError(
                f"{labels.count('')} spectra have no class, the first being {names[labels.index('')]!r}."
            )

    if options.sample_from:
        samples = [text or own for text, own in zip(columns[name_column or ""], samples, strict=True)]
    elif "sample" in matched:
        samples = _within_class(matched["sample"], labels)
    else:
        samples = [without_replicate(sample) for sample in samples]
        if labels is not None and not (name_column and headings.is_sample(name_column)):
            samples = _grouping(columns, labels, samples, need_labels)
        is_index = name_column == "column 1" and all(map(str.isdigit, samples))  # of joined tables
        if is_index or (name_column and labels is not None and _restart(samples, labels)):
            samples = _within_class(samples, labels)
        if any(folders):
            samples = _within_class(
                ["/".join(path[1:]) or own for path, own in zip(folders, samples, strict=True)], labels
            )
        if any(splits):
            samples = _within_split(samples, names, splits)
    return spectra.replace(labels=labels, samples=one_spelling(samples))


def _folders(spectra: Spectra) -> tuple[list[list[str]], list[str]]:
    """Each spectrum's subfolders, and apart from them the one such as train, above or below its class."""
    folders = [telling_folders(e["folder"], e["file"]) if "folder" in e else [] for e in spectra.metadata]
    for depth in (0, 1) if any(folders) else ():
        splits = ["".join(path[depth : depth + 1]) for path in folders]
        if any(splits) and headings.is_split(splits):
            return [path[:depth] + path[depth + 1 :] for path in folders], splits
    return folders, []


def _within_split(samples: list[str], names: list[str], splits: list[str]) -> list[str]:
    """Where train and test each number their own files, two of one name are no replicates."""
    files = set(zip(samples, names, splits, strict=True))
    if len(files) == len({file[:2] for file in files}):
        return samples
    return [f"{split}/{sample}".lstrip("/") for split, sample in zip(splits, samples, strict=True)]


def _columns(spectra: Spectra, options: ReadOptions) -> _Columns:
    rows = [entry.get("columns", {}) for entry in spectra.metadata]
    spellings = {heading: fold(heading) for heading in dict.fromkeys(key for row in rows for key in row)}
    first: dict[str, str] = {}
    columns: _Columns = defaultdict(lambda: [""] * len(rows))
    for at, row in enumerate(rows):
        for heading, text in row.items():
            columns[first.setdefault(spellings[heading], heading)][at] = text[:_LONGEST_NAME]
    if (section := fold(options.label_from or "")) in ("sheet", "variable") and section not in first:
        columns[section] = [entry.get(section, "") for entry in spectra.metadata]
    return {heading: _unquoted(texts) for heading, texts in columns.items()}


def _unquoted(texts: list[str]) -> list[str]:
    """Without MATLAB's and Weka's single quotes."""
    return [text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text for text in texts]


def _chosen(columns: _Columns, wanted: str, option: str) -> str:
    for heading in columns:
        if fold(heading) == fold(wanted):
            return heading
    raise DataError(f"{option}: there is no column or title row {wanted!r}. {_listing(columns)}")


def _listing(columns: _Columns) -> str:
    return f"There are: {', '.join(map(repr, list(columns)[:20]))}." if columns else "There are none."


def _name_column(columns: _Columns, options: ReadOptions) -> str | None:
    if options.sample_from:
        return _chosen(columns, options.sample_from, "“sample from”")
    tests: list[Callable[[str], bool]] = [
        headings.is_sample,
        headings.is_name,
        lambda heading: heading in (headings.NAME_ROW, "column 1") or names_axis(heading),
        # Failing a telling heading, a column of words that are all different.
        lambda heading: (
            len(set(texts := columns[heading])) == len(texts) > 2
            and not headings.is_circumstance(heading)
            and not headings.is_class(heading)
            and not _is_numeric(texts)
        ),
    ]
    free = [h for h in columns if fold(h) != fold(options.label_from or "") and any(columns[h])]
    for test in tests:
        if found := [h for h in free if test(h) and not headings.is_split(columns[h])]:
            return min(found, key=lambda heading: len(set(columns[heading])))
    return None


def _names(spectra: Spectra, column: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Each spectrum's full name, and the sample id that its table or file gives it."""
    sources = [(entry.get("folder"), entry["file"]) for entry in spectra.metadata]
    totals, seen = Counter(sources), Counter[tuple[str | None, str]]()
    files = {file: parse_file_name(file) for _, file in totals}
    names, samples = [], []
    for at, (source, entry) in enumerate(zip(sources, spectra.metadata, strict=True)):
        seen[source] += 1
        file = files[source[1]]
        own = (column[at] if column else "") or entry.get("name", "")
        stated = "" if spectra.samples is None else str(spectra.samples[at])
        if totals[source] == 1 and not own:
            name, sample = file.stem, file.sample
        else:
            name = sample = own or f"{file.stem} #{seen[source]}"
        names.append(name[:_LONGEST_NAME])
        samples.append((stated or sample)[:_LONGEST_NAME])
    return names, samples


def _stated_labels(
    spectra: Spectra,
    columns: _Columns,
    matched: _Columns,
    folders: list[list[str]],
    options: ReadOptions,
) -> list[str] | None:
    if options.label_from:
        return columns[_chosen(columns, options.label_from, "“label from”")]
    if "label" in matched:
        return matched["label"]
    stated = _one_per_grouping(
        {heading: texts for heading, texts in columns.items() if headings.is_class(heading)}
    )
    own = stated.popitem()[1] if len(stated) == 1 else [""] * len(spectra)
    labels = [text or "".join(path[:1]) for text, path in zip(own, folders, strict=True)]
    return labels if any(labels) else None


def _label_choices(columns: _Columns, name_column: str | None, names: list[str]) -> _Columns:
    """Whatever could be the classes, each under the option that would pick it."""
    choices = {}
    for heading, texts in columns.items():
        if not _repeats(texts) or headings.is_circumstance(heading) or headings.is_sample(heading):
            continue
        if headings.is_split([heading]) and headings.is_flag(texts):
            continue
        is_numbered = heading == name_column and any(letter.isdigit() for text in texts for letter in text)
        if headings.is_kind(heading) or headings.is_class(heading) or not (_is_numeric(texts) or is_numbered):
            choices[f"“label from: {heading}”"] = texts
    choices = {how: texts for how, texts in choices.items() if not headings.is_split(texts)}
    return _one_per_grouping(
        choices
        or {
            how: parts
            for how, parts in word_parts(names).items()
            if _repeats(parts) and not headings.is_split(parts)
        }
    )


def _no_labels(choices: _Columns, columns: _Columns) -> DataError:
    if choices:
        ways = [f"{how} ({', '.join(list(dict.fromkeys(texts))[:3])})" for how, texts in choices.items()]
        return DataError(f"It is not clear which are the classes. Choose {' or '.join(ways[:8])}.")
    amounts = [heading for heading, texts in columns.items() if is_quantity(heading, texts)]
    hint = f" For an amount, say “quantity: {amounts[0]}”." if amounts else ""
    return DataError(
        "No classes were found. Name their column or title row with “label from”, take them from names with "
        f"“pattern: {{label}}_*”, or put each class's files in a subfolder, even if there is one class. "
        f"Columns and title rows: {', '.join(map(repr, list(columns)[:20])) or 'none'}.{hint}"
    )


def _grouping(columns: _Columns, labels: list[str], samples: list[str], strict: bool) -> list[str]:
    """The samples, or a column such as "bottle" that gathers them into several groups in each class."""
    if len(set(samples)) < len(samples):
        return samples
    classes = len(set(labels))
    choices = _one_per_grouping(
        {
            heading: texts
            for heading, texts in columns.items()
            if _repeats(texts)
            and not headings.is_circumstance(heading)
            and 2 * classes <= len(set(texts)) == len(set(zip(texts, labels, strict=True)))
        }
    )
    if len(choices) > 1 and strict:
        ways = " or ".join(f"“sample from: {heading}”" for heading in list(choices)[:8])
        raise DataError(f"It is not clear which spectra are replicates of one sample. Choose {ways}.")
    return choices.popitem()[1] if len(choices) == 1 else samples


def _restart(samples: list[str], labels: list[str]) -> bool:
    """Whether each class counts its samples anew. A few shared ids are slips, which training reports."""
    pairs = {(sample, label) for sample, label in zip(samples, labels, strict=True) if label}
    classes_of = Counter(sample for sample, _ in pairs)
    shared = [sample for sample, count in classes_of.items() if count > 1]
    if not shared or not all(map(_COUNTED.fullmatch, shared)):
        return False
    return 2 * len(shared) > sorted(Counter(label for _, label in pairs).values())[-2]


def _within_class(samples: list[str], labels: list[str] | None) -> list[str]:
    """Where each class numbers its own samples, the class becomes part of the id."""
    if labels is None or len(set(samples)) == len(set(zip(samples, labels, strict=True))):
        return samples
    return [f"{label}/{sample}" for label, sample in zip(labels, samples, strict=True)]


def _one_per_grouping(choices: _Columns) -> _Columns:
    """Of a code and a name for the same groups, the name."""
    kept: dict[tuple[int, ...], str] = {}
    for key in sorted(choices, key=lambda key: _is_numeric(choices[key])):
        codes: dict[str, int] = {}
        kept.setdefault(tuple(codes.setdefault(text, len(codes)) for text in one_spelling(choices[key])), key)
    return {key: choices[key] for key in kept.values()}


def _repeats(texts: Sequence[str]) -> bool:
    different = {text.casefold() for text in texts}
    return 2 <= len(different - {""}) <= len(texts) / 2 and 2 * list(texts).count("") < len(texts)


def _is_numeric(texts: Sequence[str]) -> bool:
    return all(number(text) is not None for text in set(texts) if text)


def _whole(label: str) -> str:
    """Class 1 comes back from a spreadsheet or pandas as 1.0."""
    return label[:-2] if label[-2:] in (".0", ",0") and label[:-2].isdigit() else label
