"""Reads rows of `position residue values...` all at once, where a tool printed them in columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rsa_spark.protein import MAX_LENGTH, Array

_SPACE, _MINUS, _ZERO = b" -0"
_OUTLINE = bytes.maketrans(b"-123456789", b"0000000000")


def aligned_rows(lines: Sequence[str], row: re.Pattern[str]) -> tuple[str, Array] | None:
    """The residues and their numbers. None at any doubt: such files are read a line at a time."""
    data = "".join(lines).encode()
    if not data or len(lines) > MAX_LENGTH or set(map(len, lines)) != {len(data) / len(lines)}:
        return None
    cells = np.frombuffer(data, np.uint8).reshape(len(lines), -1)
    # In ASCII a space comes before a minus, and that before a digit. So each column's least
    # character spells the narrowest row, and its greatest the widest. The rest lie between.
    least, greatest = cells.min(axis=0), cells.max(axis=0)
    extremes = [own.tobytes().decode("latin-1") for own in (least, greatest)]
    ends = _word_ends(least)
    if ends != _word_ends(greatest) or not all(row.fullmatch(own.strip()) for own in extremes):
        return None
    digits = cells - _ZERO
    is_digit, is_minus = digits < 10, cells == _MINUS
    # Where numbers differ in width, each must run unbroken to its end.
    ragged = np.flatnonzero(((least < _ZERO) & (least < greatest))[:-1] & (greatest[1:] > _SPACE))
    begun = (is_digit | is_minus)[:, ragged] & is_digit[:, ragged + 1]
    if not (begun | (cells[:, ragged] == _SPACE)).all():
        return None
    places, units = _places(greatest.tobytes().translate(_OUTLINE))
    signs = 1 - 2 * (is_minus.astype(np.float32) @ np.sign(places))
    values = signs * ((digits * is_digit).astype(np.float32) @ places) / units
    residues = cells[:, ends[1]].tobytes().decode()
    if not residues.isalpha() or (values[:, 0] != np.arange(1, len(lines) + 1)).any():
        return None
    return residues.upper(), values[:, 1:]


def _word_ends(line: Array) -> list[int]:
    is_word = np.append(line > _SPACE, False)
    return list(np.flatnonzero(is_word[:-1] & ~is_word[1:]).tolist())


@lru_cache(256)
def _places(outline: bytes) -> tuple[Array, Array]:
    """What a digit in each column adds to each number, in units of its last decimal place."""
    numbers = list(re.finditer(rb"(?<!\S)0+(?:\.(0+))?(?!\S)", outline))
    places = np.zeros((len(outline), len(numbers)), np.float32)
    for index, number in enumerate(numbers):
        columns = [at for at in range(*number.span()) if outline[at] == _ZERO]
        places[columns[::-1], index] = 10.0 ** np.arange(len(columns))
    return places, np.array([10 ** len(number[1] or b"") for number in numbers], np.float32)
