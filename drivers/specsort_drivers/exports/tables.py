"""Read an export. A table of rows is read past its damaged rows and, when it grows, only where it is new."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from specsort_drivers.exports.wholeness import has_text_suffix
from specsort_drivers.formats import ReadOptions, read_bytes
from specsort_drivers.formats.encoding import as_utf8
from specsort_models.errors import DataError, IncompleteFileError
from specsort_models.spectra import Spectra

# Appended rows are read below this many old ones, since the layout and the ids are judged from several.
_CONTEXT_ROWS = 12
_MOST_APPENDED = 50
_MOST_DAMAGED = 100
# No table of rows has a heading that is shorter.
_SHORTEST_HEADING = 16
_ROW = re.compile(r"(?<=: Row )\d+")


@dataclass(frozen=True)
class Table:
    """A text with a spectrum in each row, as far as it was read."""

    text: bytes
    lines: int
    rows: int
    # Its first lines, and their spectra as the whole table gave them.
    head: bytes
    context: Spectra
    damaged: dict[int, str]


@dataclass(frozen=True)
class Reading:
    parts: list[Spectra]
    # Why rows were passed over, by line number.
    damaged: dict[int, str] = field(default_factory=dict)
    table: Table | None = None
    # Where it is given, `parts` are only the rows that were appended to it.
    after: Table | None = None


def read_export(content: bytes, name: str, options: ReadOptions, before: Table | None = None) -> Reading:
    """`before` is the table that the file last held."""
    if not has_text_suffix(name):
        return Reading(read_bytes(content, name, options))
    if before:
        with suppress(DataError):
            if appended := _appended(as_utf8(content, options.encoding), name, options, before):
                return appended
    try:
        whole = Reading(read_bytes(content, name, options))
    except DataError:
        with suppress(DataError):
            text = as_utf8(content, options.encoding)
            if mended := _as_table(text, _past_damage(text, name, options), name, options):
                return mended
        raise
    with suppress(DataError):
        if _has_line_of(content, len(whole.parts[0].x)):
            return _as_table(as_utf8(content, options.encoding), whole, name, options) or whole
    return whole


def _has_line_of(content: bytes, cells: int) -> bool:
    return max(map(len, content.splitlines())) >= max(2 * cells, _SHORTEST_HEADING)


def _past_damage(text: bytes, name: str, options: ReadOptions, lines_left_out: int = 0) -> Reading:
    """Blank each line that the reader objects to."""
    lines, damaged = text.split(b"\n"), dict[int, str]()
    while True:
        try:
            return Reading(read_bytes(b"\n".join(lines), name, options), damaged)
        except DataError as error:
            if named := _ROW.search(str(error)):
                number = int(named[0])
            elif isinstance(error, IncompleteFileError):
                number = b"\n".join(lines).rstrip().count(b"\n") + 1
            else:
                raise
            if len(damaged) >= _MOST_DAMAGED or not b"".join(lines[number - 1 : number]):
                raise
            lines[number - 1] = b""
            reason = _ROW.sub(str(number + lines_left_out), str(error))
            damaged[number + lines_left_out] = reason.removeprefix(f"{name}: ")


def _as_table(text: bytes, reading: Reading, name: str, options: ReadOptions) -> Reading | None:
    """The reading with its table, if one more line would be one more spectrum."""
    whole, *others = reading.parts
    numbered = enumerate(text.splitlines(keepends=True), 1)
    lines = [line for number, line in numbered if number not in reading.damaged and line.strip()]
    if others or len(lines) <= len(whole):
        return None
    context = whole[:_CONTEXT_ROWS]
    *first, last = lines[: len(lines) - len(whole) + len(context)]
    head = b"".join(first) + (last := last.rstrip(b"\r\n") + b"\n")
    probe = read_bytes(head + last, name, options)[0]
    if len(probe) <= len(context) or len(probe.x) != len(whole.x):
        return None
    table = Table(text, 0, len(whole), head, context, {})
    return replace(reading, table=_up_to(table, text, text.count(b"\n"), reading.damaged))


def _up_to(table: Table, text: bytes, lines: int, damaged: dict[int, str]) -> Table:
    """A damaged last line that has no end is still being written, so it is read again next time."""
    if lines + 1 in damaged:
        text = text[: text.rfind(b"\n") + 1]
    return replace(
        table, text=text, lines=lines, damaged={n: why for n, why in damaged.items() if n <= lines}
    )


def _appended(text: bytes, name: str, options: ReadOptions, before: Table) -> Reading | None:
    """None where the whole text has to be read."""
    if before.rows < _CONTEXT_ROWS or not text.startswith(before.text):
        return None
    new = text[len(before.text) :]
    if not (before.text.endswith(b"\n") or new.startswith((b"\r", b"\n"))):
        return None
    # A row's second half is values, so finding it above shows a row that was pasted again.
    halves = [line[len(line) // 2 :] for line in new.splitlines() if line.strip()]
    if len(halves) > _MOST_APPENDED or any(half in before.text for half in halves):
        return None
    reading = _past_damage(before.head + new, name, options, before.lines - before.head.count(b"\n"))
    found, context = reading.parts[0], before.context
    if len(reading.parts) > 1 or not _starts_with(found, context):
        return None
    damaged, added = before.damaged | reading.damaged, len(found) - len(context)
    table = _up_to(replace(before, rows=before.rows + added), text, before.lines + new.count(b"\n"), damaged)
    parts = [_renumbered(found[len(context) :], context, before.rows - len(context))] if added else []
    return Reading(parts, damaged, table, before)


def _starts_with(found: Spectra, context: Spectra) -> bool:
    start = found[: len(context)]
    return all(
        str(getattr(start, name)) == str(getattr(context, name)) for name in ("samples", "x_unit", "y_unit")
    ) and (start.y.tobytes() == context.y.tobytes())


def _renumbered(added: Spectra, context: Spectra, rows_left_out: int) -> Spectra:
    """A row without an id is named after its file and its place in it."""
    unnamed = f"{context.metadata[0]['file'].rpartition('.')[0]} #"
    samples = [] if added.samples is None else added.samples.tolist()
    for index, sample in enumerate(samples):
        if sample == f"{unnamed}{len(context) + index + 1}":
            samples[index] = f"{unnamed}{len(context) + index + 1 + rows_left_out}"
    return added.replace(samples=samples or None)
