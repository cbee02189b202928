"""Text files of any usual encoding and line end, as one kind of bytes."""

import codecs
import re

from specsort_models.errors import DataError, ReadError

# GB2312, not its superset GB18030, which also accepts "Müsli" in the Western code page.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb2312"]
_BARE_RETURN = re.compile(rb"\r[^\r\n]")


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """UTF-8 with LF or CRLF line ends. A file that is so already is not copied."""
    if encoding is None and data.isascii() and b"\0" not in data[:1024]:
        encoding = "utf_8"
    if encoding is None:
        import charset_normalizer  # binary formats and ASCII do without it

        telling = data[:1024] if data.isascii() else data
        # Columns of digits are in no language, and look like a mess in every encoding.
        matches = charset_normalizer.from_bytes(
            telling, cp_isolation=_ENCODINGS, steps=1, chunk_size=8192, threshold=1.0, language_threshold=1.1
        )
        if (match := matches.best()) is None:
            raise ReadError("It is in no known format. If it is text, name its encoding with “encoding”.")
        # Text in a code page is hardly ever valid UTF-8 as well, whichever looks tidier.
        is_utf8 = "16" not in match.encoding and any("utf_8" in m.could_be_from_charset for m in matches)
        encoding = "utf_8" if is_utf8 else match.encoding
    try:
        data = data if encoding == "utf_8" else data.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        raise DataError(f"It cannot be read as {encoding}; name its encoding with “encoding”.") from error
    # Files that were joined end to end keep their byte order marks and line ends.
    data = (data.replace(codecs.BOM_UTF8, b"") if b"\xef" in data else data).removesuffix(b"\x1a")
    has_bare_returns = _BARE_RETURN.search(data, 0, 1 << 20) or b"\n" not in data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare_returns else data


def binary_text(field: bytes) -> str:
    """A NUL-terminated field of a binary format, which Windows programs write in their code page."""
    return field.partition(b"\0")[0].decode("cp1252", "replace").strip()
