"""One protein from the structures of its pieces, such as AlphaFold DB's overlapping fragments."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.protein import ASA, AUTHOR_NUMBER, MAX_LENGTH, Array, Track

Labels = Mapping[str, Track]

_FRAGMENT_NAME = re.compile(r"^(AF-\w+-F)(\d+)")
_FRAGMENT_STEP = 200  # residues, from the start of one of AlphaFold DB's fragments to the next


def first_fragments_name(name: str) -> str:
    """Return AF-P12345-F1-model_v4 for AF-P12345-F3-model_v4, and any other name as it is."""
    return _FRAGMENT_NAME.sub(r"\g<1>1", name)


def as_fragment(chain: ParsedFile, name: str) -> ParsedFile:
    """Return the chain of a file with this name. A later fragment gets the protein's numbers."""
    found = _FRAGMENT_NAME.match(name)
    if not found or int(found[2]) <= 1 or chain.numbers is None:
        return replace(chain, offset=0) if chain.offset else chain
    offset = chain.offset or _FRAGMENT_STEP * (int(found[2]) - 1)
    shift = offset if chain.numbers[0] <= offset else 0  # the files count each from 1
    tracks = {
        label: replace(track, values=track.values + shift) if label == AUTHOR_NUMBER else track
        for label, track in chain.tracks.items()
    }
    return replace(chain, tracks=tracks, numbers=chain.numbers + shift, offset=offset)


def joined_sequence(fragments: Iterable[ParsedFile]) -> str:
    """Return the whole sequence, with X where no fragment reaches."""
    whole = ""
    for fragment in sorted(fragments, key=lambda fragment: fragment.offset):
        letters, overlap = fragment.sequence or "", whole[fragment.offset :]
        if fragment.offset > MAX_LENGTH or not letters.startswith(overlap[: len(letters)]):
            raise FormatError(
                f"its fragments do not fit together at position {fragment.offset + 1}"
            )
        whole = whole.ljust(fragment.offset, "X") + letters[len(overlap) :]
    return whole


def span(labels: Labels) -> Array:
    """Return which residues lie from the first that has an area to the last."""
    has_area = np.isfinite(labels[ASA].values[:, 0])
    return np.asarray((np.cumsum(has_area) > 0) & (np.cumsum(has_area[::-1])[::-1] > 0))


def joined_labels(pieces: Sequence[Labels]) -> dict[str, Track]:
    """Give each residue the labels of the piece whose ends are furthest from it.

    Near its ends, a piece lacks the neighbours that would bury it.
    """
    spans = np.array([span(piece) for piece in pieces])
    depths = np.minimum(np.cumsum(spans, axis=1), np.cumsum(spans[:, ::-1], axis=1)[:, ::-1])
    chosen, joined = depths.argmax(axis=0), {}
    for number, piece in enumerate(pieces):
        for name, track in piece.items():
            if name not in joined:
                joined[name] = Track(np.full_like(track.values, np.nan), track.source)
            joined[name].values[chosen == number] = track.values[chosen == number]
    return joined
