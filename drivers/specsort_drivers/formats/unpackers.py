"""The script that `worker` runs: files come in on standard input, and plain data goes out.

A message is JSON and raw buffers, never a pickle: a parser that was taken over must not reach its caller.
"""

import faulthandler
import io
import os
import re
import signal
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import IO, Any

import orjson

_MEMORY_BYTES = 2 << 30
_PIPE_BYTES = 1 << 20
_SIZE = struct.Struct("<Q")
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')

_Unpacked = tuple[Any, list[Any]]


def workbook(data: bytes) -> _Unpacked:
    """Each visible sheet's name, with its cells as tab-separated text."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            rows = sheet.to_python(skip_empty_area=False)
            for first, last in sheet.merged_cell_ranges or ():
                _fill(rows, *first, *last)
            sheets[about.name] = "".join(map(_line, rows))
    return sheets, []


def _line(row: list[Any]) -> str:
    runs = ((kind, list(cells)) for kind, cells in groupby(row, type))
    texts = (_numbers(run) if kind is float else "\t".join(map(_cell, run)) for kind, run in runs)
    return "\t".join(texts) + "\r\n"


def _numbers(run: list[float]) -> str:
    """orjson writes numbers ten times as fast as repr, and the same but for tiny, huge and missing ones."""
    text = orjson.dumps(run).decode()[1:-1] + ","
    if "e" in text or "n" in text or "0.0000" in text or "-0.0," in text:
        texts = zip(run, text.split(","), strict=False)
        text = "".join([f"{own if 1e-4 <= abs(cell) < 1e15 else _cell(cell)}," for cell, own in texts])
    return text.replace(".0,", ",").replace(",", "\t")[:-1]


def _cell(cell: object) -> str:
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _fill(rows: list[list[Any]], top: int, left: int, bottom: int, right: int) -> None:
    """A merged cell holds for each of its rows; or for its columns, if a key such as "class" precedes it."""
    if top >= len(rows) or left >= len(first := rows[top]):
        return
    if left == right:
        for row in rows[top + 1 : bottom + 1]:
            row[left] = first[left]
    elif top == bottom and isinstance(first[left], str) and any(first[:left]):
        first[left : right + 1] = [first[left]] * len(first[left : right + 1])


def traces(data: bytes, name: str, most_traces: int, most_points: int, most_values: int) -> _Unpacked:
    """openreadout's account of each trace. Where it has `values`, its x and y are the arrays there."""
    import numpy as np
    import openreadout

    arrays: list[Any] = []
    with openreadout.File(data, name=name) as file:
        found: list[dict[str, Any]] = [dict(trace) for trace in file.traces]
        for trace in found if len(found) <= most_traces else ():
            index, points, extra = trace["index"], trace["sample_count"], trace["extra"]
            is_spectrum = (
                extra.get("axis", {}).get("quantity") != "points" and extra.get("y_quantity") != "phase"
            )
            most_values -= is_spectrum * points * trace["sweep_count"]
            if not is_spectrum or points > most_points or most_values < 0:
                continue
            try:
                sweeps = range(trace["sweep_count"])
                rows = [file.read_trace(index, sweep, max_samples=points + 1)[-1] for sweep in sweeps]
                if all(len(row) == points for row in rows):
                    arrays += np.asarray(file.trace_axis(index)), np.array(rows)
                    trace["values"] = len(arrays) - 2
            except (openreadout.OpenReadoutError, TypeError, ValueError, KeyError) as error:
                trace["error"] = _cause(error)  # it matters only if this trace is wanted
    return found, arrays


def matlab(data: bytes) -> _Unpacked:
    """The names of the numeric and text arrays, with the fields of structures named like `meat.data`."""
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(data), squeeze_me=True)  # type: ignore[arg-type]
    arrays = dict(
        pair for name, array in variables.items() if name[:2] != "__" for pair in _plain(name, array)
    )
    return list(arrays), list(arrays.values())


def _plain(name: str, content: Any) -> Iterator[tuple[str, Any]]:
    import numpy as np

    array = np.asarray(content)
    if array.dtype.names and array.size == 1:
        for field in array.dtype.names:
            yield from _plain(f"{name}.{field}", array[field].item())
    elif array.dtype.kind in "iufU":
        yield name, array
    elif array.dtype == object and all(isinstance(cell, str) for cell in array.flat):
        yield name, array.astype(str)
    elif array.dtype == object and array.ndim == 2 and len(array) == 2:  # a DataSet's rows, then its columns
        yield from _plain(f"{name}.rows", array[0, 0])
        yield from _plain(f"{name}.columns", array[1, 0])


def send(pipe: IO[bytes], message: dict[str, Any], contents: Sequence[bytes | memoryview]) -> None:
    text = orjson.dumps([message, [memoryview(content).nbytes for content in contents]])
    pipe.writelines([_SIZE.pack(len(text)), text, *contents])
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], list[bytes]]:
    message, sizes = orjson.loads(_read(pipe, *_SIZE.unpack(_read(pipe, _SIZE.size))))
    return message, [_read(pipe, size) for size in sizes]


def _read(pipe: IO[bytes], size: int) -> bytes:
    if size > _MEMORY_BYTES or len(content := pipe.read(size)) < size:
        raise EOFError
    return content


def _cause(error: BaseException) -> str:
    return (str(error).partition(" (hint")[0].strip() or type(error).__name__)[:200]


def _answer(requests: IO[bytes], replies: IO[bytes]) -> None:
    request, (data,) = receive(requests)
    _end_after(request["seconds"])
    unpackers: dict[str, Callable[..., _Unpacked]] = {
        "workbook": workbook,
        "traces": traces,
        "matlab": matlab,
    }
    contents = []
    try:
        facts, arrays = unpackers[request["unpacker"]](data, **request["arguments"])
        contents = [array.ravel("F").data for array in arrays]  # MATLAB's order, so no copy
        reply = {"facts": facts, "arrays": [(array.dtype.str, array.shape) for array in arrays]}
    except MemoryError:
        reply = {"memory": True}
    except BaseException as error:  # a panic in Rust is no Exception
        reply = {"error": _cause(error)}
    send(replies, reply, contents)
    _end_after(0)


def _end_after(seconds: float) -> None:
    """Needs no GIL, so it also ends a parser that is stuck in compiled code. 0 calls it off."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)  # starts a thread, which is slower
    else:
        faulthandler.cancel_dump_traceback_later()


def _serve() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffers would count against the cap
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the caller
    if sys.platform == "linux":
        import fcntl
        import resource

        with suppress(OSError):  # so that most files pass without the two processes taking turns
            for pipe in (0, 1):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        cap = _MEMORY_BYTES if ceiling == resource.RLIM_INFINITY else min(_MEMORY_BYTES, ceiling)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with os.fdopen(os.dup(1), "wb", 1 << 16) as replies:
        os.dup2(2, 1)  # what a library prints is no reply
        while True:  # until the caller's end closes the pipe
            _answer(sys.stdin.buffer, replies)


if __name__ == "__main__":
    _serve()
