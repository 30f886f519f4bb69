"""How a long sequence is cut for the encoder, whose attention costs the square of the length."""

import math
from dataclasses import dataclass

MAX_PIECE = 1022  # the longest crop that ESM-2 was trained on


@dataclass(frozen=True)
class Pieces:
    """The most residues that are encoded at once, and how many a piece shares with the next."""

    length: int = MAX_PIECE
    overlap: int = 256

    def spans(self, residues: int) -> list[tuple[int, int]]:
        """Return the (start, end) of the fewest near-equal pieces that cover a sequence."""
        unshared = residues - self.overlap
        count = max(1, math.ceil(unshared / (self.length - self.overlap)))
        starts = [unshared * index // count for index in range(count + 1)]
        return [(starts[index], starts[index + 1] + self.overlap) for index in range(count)]


LONGEST_PIECES = Pieces()
