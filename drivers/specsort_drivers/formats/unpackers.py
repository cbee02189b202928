"""The script that `sandbox` runs: a file comes in on standard input, and plain data goes out."""

import io
import os
import sys
from collections.abc import Iterator
from typing import Any

_MEMORY_BYTES = 2 << 30


def workbook(data: bytes) -> bytes:
    """JSON: each visible sheet's name, with its cells as tab-separated text."""
    import csv

    import orjson
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {}
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            text = io.StringIO()
            rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            csv.writer(text, delimiter="\t").writerows(
                [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
                for row in rows
            )
            sheets[sheet.name] = text.getvalue()
    return orjson.dumps(sheets)


def matlab(data: bytes) -> bytes:
    """An .npz of the numeric and text arrays, with the fields of structures named like `meat.data`."""
    import numpy as np
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(data), squeeze_me=True)  # type: ignore[arg-type]
    arrays = dict(
        pair for name, array in variables.items() if name[:2] != "__" for pair in _plain(name, array)
    )
    packed = io.BytesIO()
    np.savez(
        packed,
        names=np.array(list(arrays), dtype=str),
        **{str(at): a for at, a in enumerate(arrays.values())},
    )
    return packed.getvalue()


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


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffers would count against the cap
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        cap = _MEMORY_BYTES if ceiling == resource.RLIM_INFINITY else min(_MEMORY_BYTES, ceiling)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    unpacker = {"workbook": workbook, "matlab": matlab}[sys.argv[1]]
    sys.stdout.buffer.write(unpacker(sys.stdin.buffer.read()))
