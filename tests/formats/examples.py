"""Small files in every format, made without the readers' code."""

import io
import struct
from datetime import datetime

import numpy as np
import openpyxl
import scipy.io
import xlwt

from specsort_drivers.simulators import antaris, cary
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

X = np.arange(1000.0, 1080, 4)
Y = np.round(np.random.default_rng(0).normal(0, 1, (4, len(X))) * 64) / 64
LABELS = ["Pork", "Pork", "牛肉", "牛肉"]
ROWS = [["sample", "label", *X.tolist()], *([at + 1, LABELS[at], *Y[at].tolist()] for at in range(4))]


def xlsx(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def mat(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()


def spc(x=X, y=Y, *, short=False, own_x=False):
    """Several subfiles of integers, with an explicit axis."""
    flags = 0x84 | short | 0x40 * own_x
    head = struct.pack("<BBBbIddIBB", flags, 0x4B, 0, 0, 0 if own_x else len(x), 0, 0, len(y), 3, 2)
    axis = x.astype("<f4").tobytes()
    bits = 16 if short else 32
    subfiles = [
        struct.pack("<xb14xI12x", 4, len(x))
        + axis * own_x
        + (row * 2.0 ** (bits - 4)).astype(f"<i{bits // 8}").tobytes()
        for row in y
    ]
    return head.ljust(512, b"\0") + axis * (not own_x) + b"".join(subfiles)


def old_spc():
    halves = (Y[0] * 2**28).astype("<i4").view("<u2").reshape(-1, 2)[:, ::-1]
    return (
        struct.pack("<BBhfffBB", 0, 0x4D, 4, len(X), X[0], X[-1], 1, 2).ljust(256, b"\0") + halves.tobytes()
    )


def jcamp(x=X, y=Y[0], points=None, values=None):
    lines = [f"{x[at]:g} " + " ".join(map(str, y[at : at + 5])) for at in range(0, len(x), 5)]
    return (
        f"##TITLE=Thé\n##JCAMP-DX=4.24\n##DATA TYPE=INFRARED SPECTRUM\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n"
        f"##FIRSTX={x[0]}\n##LASTX={x[-1]}\n##XFACTOR=1\n##YFACTOR=1\n##NPOINTS={points or len(x)}\n"
        "##XYDATA=(X++(Y..Y))\n" + (values or "\n".join(lines)) + "\n##END=\n"
    ).encode()


def perkin_elmer(unit=b"A", y=Y[0]):
    def block(key, content):
        return struct.pack("<Hi", key, len(content)) + content

    members = {
        35698: struct.pack("<H2d", 0x751D, X[-1], X[0]),
        35700: struct.pack("<Hd", 0x751B, X[0] - X[1]),
        35701: struct.pack("<HI", 0x752B, len(X)),
        35703: struct.pack("<HH", 0x7523, 4) + b"cm-1",
        35704: struct.pack("<HH", 0x7523, len(unit)) + unit,
        35708: struct.pack("<HI", 0x7516, 8 * len(X)) + y[::-1].astype("<f8").tobytes(),
    }
    banner = b"PEPE2D constant interval DataSet file".ljust(44, b"\0")
    return banner + block(120, b"".join(map(block, members, members.values())))


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


_FIRST = Spectra(X, Y[0], samples="s")
ONE_SPECTRUM = {
    "a2r": cary.a2r(_FIRST, datetime.fromisoformat("2024-01-02")),
    "asp": cary.asp(_FIRST, 4, ","),
    "spc": cary.spc(_FIRST, 4, "s"),
    "old spc": old_spc(),
    "jcamp": jcamp(),
    "pair": antaris.csv(X, Y[0]),
}
FOUR_SPECTRA = {
    "spc of integers": spc(),
    "spc of short integers": spc(short=True),
    "spc with own axes": spc(own_x=True),
    "rows": text(ROWS),
    "columns": text(zip(*ROWS, strict=True)),
}
SPA = antaris.spa(np.linspace(0, 1, len(antaris.GRID)), YUnit.LOG_INVERSE_REFLECTANCE, "s")
