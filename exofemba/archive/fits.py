"""A strict reader of a FITS file's primary header and the binary table after it, and of nothing else.

Columns are viewed in place, and only those that are asked for are copied. The message of an `InputError` says
what is wrong with the file, and leaves its name to the caller.
"""

import mmap
import re
import stat
from contextlib import suppress
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exofemba.errors import InputError
from exofemba.inputs.content import MAX_BYTES, read_bytes

Content = bytes | mmap.mmap

_BLOCK, _CARD, _KEYWORD = 2880, 80, 8
_WORTH_MAPPING = 2**22
"""Bytes. A smaller file is copied sooner than its pages are mapped."""
_MOST_CARDS = 3600
_USUAL_CARDS = 288
_END = b"END".ljust(_KEYWORD)
_WIDTHS = dict(zip("LBAIJEKDCPMQ", (1, 1, 1, 2, 4, 4, 8, 8, 8, 8, 16, 16), strict=True))
_TYPES = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
_DESCRIBES_COLUMN = ("TTYPE", "TFORM", "TSCAL", "TZERO")


def content_of(path: Path, *, headers_only: bool = False) -> Content:
    """The file's content. If it is large or little of it is wanted, it is mapped until the last view has gone."""
    with suppress(OSError, ValueError):  # `read_bytes` says what is wrong, or does without mapping
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            return b""
        if headers_only or _WORTH_MAPPING < found.st_size <= MAX_BYTES:
            with path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if content[:6] == b"SIMPLE":  # and so not compressed
                return content
    return read_bytes(path)


def _end(keywords: bytes) -> int:
    """The place of the END card, or -1."""
    found = keywords.find(_END)
    while found > 0 and found % _KEYWORD:
        found = keywords.find(_END, found + 1)
    return found // _KEYWORD


class _Cards(NamedTuple):
    places: dict[str, int]
    """Of the first card with each keyword."""
    of_columns: np.ndarray


@lru_cache(maxsize=64)
def _cards(keywords: bytes) -> _Cards:
    """A product's files have the same keywords in the same order, so these are read once."""
    names = [
        keywords[at : at + _KEYWORD].decode("latin-1").rstrip(" ") for at in range(0, len(keywords), _KEYWORD)
    ]
    of_columns = [place for place, name in enumerate(names) if name.startswith(_DESCRIBES_COLUMN)]
    return _Cards(
        {name: place for place, name in reversed([*enumerate(names)])}, np.array(of_columns, np.intp)
    )


class Header:
    """The header that starts at an offset. A value is found and parsed only when it is asked for."""

    def __init__(self, content: Content, start: int) -> None:
        room = (len(content) - start) // _BLOCK * _BLOCK // _CARD
        if room < 1:
            raise InputError("is cut short")
        for most in (_USUAL_CARDS, _MOST_CARDS):
            keywords = np.ndarray(min(most, room), "u8", content, start, (_CARD,)).tobytes()
            if (count := _end(keywords)) >= 0:
                break
        else:
            raise InputError("is cut short or damaged: a header has no end")
        self._content, self._cards = content, _cards(keywords[: count * _KEYWORD])
        self.start, self.end = start, start + _padded((count + 1) * _CARD)

    def text(self, keyword: str) -> str:
        """Empty if there is no such card."""
        if (place := self._cards.places.get(keyword)) is None:
            return ""
        card = self.start + place * _CARD
        return _value(self._content[card : card + _CARD])

    def number(self, keyword: str, default: float | None = None) -> float:
        text = self.text(keyword)
        if not text and default is not None:
            return default
        try:
            value = float(text.replace("D", "E"))
        except ValueError:
            value = np.nan
        if not abs(value) < 2**63:
            raise InputError(f"has no valid {keyword}")
        return value

    def column_cards(self) -> bytes:
        """The cards that give the names, formats and scales of a table's columns."""
        cards = np.ndarray(((self.end - self.start) // _CARD, _CARD), "u1", self._content, self.start)
        return cards.take(self._cards.of_columns, axis=0).tobytes()


class TableFile:
    """A file's `primary` header, and the `header` and scalar columns of its first extension."""

    def __init__(self, content: Content) -> None:
        if content[:9] != b"SIMPLE  =":
            raise InputError("is not a FITS file" if len(content) else "is empty")
        self._content = content
        self.primary = primary = Header(content, 0)
        shape = [int(primary.number(f"NAXIS{axis + 1}")) for axis in range(int(primary.number("NAXIS")))]
        image = abs(prod(shape) * int(primary.number("BITPIX"))) // 8 if shape else 0
        if image and primary.end + _padded(image) >= len(content):
            raise InputError("is an image")
        self.header = header = Header(content, primary.end + _padded(image))
        if header.text("XTENSION") != "BINTABLE":
            raise InputError("has no light-curve table")
        self.length, self._width = int(header.number("NAXIS2")), int(header.number("NAXIS1"))
        self._size = self._width * self.length
        self._columns = _layout(header.column_cards(), self._width)
        self.columns = self._columns.keys()

    def check_length(self) -> None:
        if not 0 <= self._size <= len(self._content) - self.header.end:
            raise InputError("is cut short")

    def verify(self) -> None:
        """The FITS checksum test. Astropy's own rejects the archive's good files, which have no DATASUM."""
        table_end = self.header.end + _padded(self._size + abs(int(self.header.number("PCOUNT", 0))))
        for header, end in ((self.primary, self.header.start), (self.header, table_end)):
            if header.text("CHECKSUM"):
                count = (min(end, len(self._content)) - header.start) // 4
                words = np.frombuffer(self._content, ">u4", count, header.start)
                if int(words.sum(dtype=np.uint64)) % 0xFFFFFFFF:
                    raise InputError("fails its checksum")

    def column(self, name: str, kind: type | None = np.float64) -> np.ndarray:
        """A copy of a column, by its name in upper case. With no `kind`, it is the narrowest float that holds it."""
        form, offset, scale, zero = self._columns[name]
        values = np.ndarray(
            self.length, form, self._content, self.header.end + offset * bool(self.length), self._width
        )
        if (scale, zero) != (1, 0):
            values = values * scale + zero
        return values.astype(kind or np.promote_types(values.dtype, np.float32))


@lru_cache(maxsize=64)
def _layout(cards: bytes, width: int) -> dict[str, tuple[np.dtype, int, float, float]]:
    """The type of each scalar column, its offset in the row, its scale and its zero."""
    each = (cards[start : start + _CARD] for start in range(0, len(cards), _CARD))
    values = {card[:_KEYWORD].decode("latin-1").strip(): _value(card) for card in each}
    columns, offset = {}, 0
    for number in range(1, 1 + sum(keyword.startswith("TFORM") for keyword in values)):
        if not (form := re.match(r"(\d*)([LXBIJKAEDCMPQ])", values.get(f"TFORM{number}", ""))):
            raise InputError(f"has no valid TFORM{number}")
        name, repeat, code = values.get(f"TTYPE{number}", "").upper(), int(form[1] or 1), form[2]
        if name and repeat == 1 and code in _TYPES:
            try:
                scale, zero = float(values.get(f"TSCAL{number}", 1)), float(values.get(f"TZERO{number}", 0))
            except ValueError:
                raise InputError(f"has no valid scale for {name}") from None
            columns[name] = np.dtype(_TYPES[code]), offset, scale, zero
        offset += (repeat + 7) // 8 if code == "X" else repeat * _WIDTHS[code]
    if offset != width or not 0 < width < 2**31:
        raise InputError("is damaged: its columns do not add up to its rows")
    return columns


def _value(card: bytes) -> str:
    value = card[_KEYWORD + 2 :].decode("latin-1").lstrip()
    return (value[1:].partition("'")[0] if value.startswith("'") else value.partition("/")[0]).strip()


def _padded(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
