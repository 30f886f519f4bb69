"""One protein out of its sequence and the files that were matched to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.fasta import clean_sequence
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.protein import ASA, Protein, Record, Reject, Track
from rsa_spark.structure.letters import MismatchError
from rsa_spark.structure.pieces import first_fragments_name, joined_labels, joined_sequence, span
from rsa_spark.structure.placement import place

BY_ID, BY_ACCESSION, BY_SEQUENCE = 0, 1, 2  # how closely a file matched: the lowest wins

# Where several kinds of file give one track, the earlier wins.
_PREFERENCE = (
    *("labels", "dssp", "structure"),
    *("pssm", "hhm", "a3m"),
    *("psipred", "s4pred"),
    *("disopred2", "disopred3"),
)


@dataclass(frozen=True)
class FileMatch:
    """What one file says about one protein, and where it came from."""

    file: str
    kind: str
    content: ParsedFile
    name: str = ""  # the file's stem, or a table's id
    one_of_several: bool = False
    index: int = 0  # among the file's chains or proteins
    round: int = 0  # of a tool's successive outputs, the highest wins
    rank: int = 0  # how closely it matched the protein
    parts: int = 1  # how many chains or proteins its file has

    @property
    def uid(self) -> tuple[str, int]:
        """Identifies it among all the inputs."""
        return self.file, self.index

    @property
    def default_id(self) -> str:
        """The id of its protein, when no FASTA file names that."""
        chain = self.content.chain
        if chain and self.one_of_several:
            return f"{self.name}_{chain}"
        return self.name if self.content.numbers is None else first_fragments_name(self.name)


_Placed = tuple[FileMatch, dict[str, Track]]  # a file, and its tracks on the sequence


class _Rejection(Exception):  # noqa: N818
    def __init__(self, source: str, reason: str) -> None:
        super().__init__(source, reason)
        self.source, self.reason = source, reason


def bare_protein(protein_id: str, files: Iterable[FileMatch]) -> Record:
    """Return the protein, with no tracks yet, that files bring when there is no FASTA file."""
    # Whole sequences before a structure's, and PSIPRED last: it rewrites the most letters.
    ranked = sorted(
        files,
        key=lambda f: (
            f.content.numbers is not None,
            f.content.open_ended,
            f.kind[:2] == "ss",
            f.file,
        ),
    )
    best = next((item for item in ranked if item.content.fault), ranked[0])
    cut = "it stops with no footer, so it may be cut short" if best.content.open_ended else None
    if fault := best.content.fault or cut:
        return Reject(protein_id, best.file, fault)
    contents = [item.content for item in ranked]
    try:
        has_fragments = any(content.offset for content in contents)
        sequence = joined_sequence(contents) if has_fragments else best.content.sequence or ""
        header = max((content.header for content in contents), key=len)
        return Protein(protein_id, clean_sequence(sequence), source=best.file, header=header)
    except FormatError as error:
        return Reject(protein_id, best.file, str(error))


def assemble(protein: Protein, files: Iterable[FileMatch]) -> Record:
    """Return the protein with the best of each track in these files, or why it is rejected."""
    try:
        return _assemble(protein, files)
    except _Rejection as rejection:
        return Reject(protein.id, rejection.source, rejection.reason, protein.proteome)


def merge_tracks(ours: Mapping[str, Track], theirs: Mapping[str, Track]) -> dict[str, Track]:
    """Return the tracks of two copies of a protein. Raise a FormatError if they disagree."""
    merged = {**theirs, **ours}
    for name in ours.keys() & theirs.keys():
        one, other = ours[name], theirs[name]
        if one.source == other.source and not np.array_equal(one.values, other.values, True):
            raise FormatError(f"two protein tables give it different {name} tracks")
        merged[name] = min(one, other, key=_preference)
    return merged


def _assemble(protein: Protein, files: Iterable[FileMatch]) -> Protein:
    ranked = sorted(files, key=lambda f: (-f.round, f.rank, f.uid))
    _refuse_damage(ranked)
    fitting = _with_pieces_joined(_fitting(ranked, protein.sequence))
    tracks, context, notes = protein.tracks_and_labels, protein.context, protein.notes
    for name in sorted({name for _, placed in fitting for name in placed}):
        chosen, track = _choose(
            name, [(f, placed[name]) for f, placed in fitting if name in placed]
        )
        if name not in tracks or _preference(track) <= _preference(tracks[name]):
            tracks[name] = track
            if name == ASA:  # only the labels' own file knows how they were measured
                context = chosen.content.context or context
                notes = tuple(filter(None, [chosen.content.assumption]))
    tables = [f for f in ranked if f.content.protein_id is not None]
    return replace(
        protein.with_tracks_and_labels(tracks),
        family=_agreed("family", tables) or protein.family,
        context=_agreed("context", tables) or context,
        notes=notes,
    )


def _refuse_damage(files: list[FileMatch]) -> None:
    for item in files:
        if item.content.fault:
            raise _Rejection(item.file, item.content.fault)


def _fitting(ranked: list[FileMatch], sequence: str) -> list[_Placed]:
    fitting, mismatches = [], []
    for item in ranked:
        try:
            if item.content.tracks:
                fitting.append((item, place(item.content, sequence)))
        except MismatchError as error:
            mismatches.append((item, str(error)))
    # A name can be shared, by the chains of a structure or between proteomes.
    # Then it is enough that one file of the kind, under that name, is about this protein.
    answered = {(item.kind, item.round) for item, _ in fitting if item.rank < BY_SEQUENCE}
    for item, reason in mismatches:
        if item.rank < BY_SEQUENCE and (item.kind, item.round) not in answered:
            raise _Rejection(item.file, reason)
    return fitting


def _with_pieces_joined(fitting: list[_Placed]) -> list[_Placed]:
    """Make one structure of the best and those as good that show other parts of the protein."""
    chains = [pair for pair in fitting if pair[0].content.numbers is not None and ASA in pair[1]]
    if not chains[1:]:
        return fitting
    best, *others = sorted(chains, key=lambda pair: _standing(pair[0], pair[1][ASA]))
    pieces, covered = {best[0].uid: best[1]}, span(best[1])
    for item, labels in others:
        is_as_good = _standing(item, labels[ASA])[:2] == _standing(best[0], best[1][ASA])[:2]
        is_fragment = item.content.offset or best[0].content.offset
        if is_as_good and (is_fragment or (span(labels) & ~covered).sum() > span(labels).sum() / 2):
            pieces[item.uid], covered = labels, covered | span(labels)
    joined = (best[0], joined_labels(list(pieces.values()))) if len(pieces) > 1 else best
    return [joined, *(pair for pair in fitting if pair[0].uid not in pieces)]


def _standing(item: FileMatch, track: Track) -> tuple[int, bool, int, int]:
    """Return what files are ranked by, for a track. The lowest wins."""
    return _preference(track), item.rank == BY_SEQUENCE, -item.round, item.rank


def _choose(name: str, tracks: list[tuple[FileMatch, Track]]) -> tuple[FileMatch, Track]:
    first = best, track = min(tracks, key=lambda pair: _standing(*pair))
    for item, rival in tracks:
        tied = _standing(item, rival) == _standing(*first) and item.rank < BY_SEQUENCE
        if tied and item.file != best.file and not np.array_equal(rival.values, track.values, True):
            raise _Rejection(
                item.file, f"{best.file} gives another {name} track: remove one of them"
            )
    return first


def _preference(track: Track) -> int:
    return _PREFERENCE.index(track.source)


def _agreed(column: str, tables: list[FileMatch]) -> str | None:
    given: dict[str, str] = {v: f.file for f in tables if (v := getattr(f.content, column))}
    if len(given) > 1:
        raise _Rejection(max(given.values()), f"its {column} is both {' and '.join(sorted(given))}")
    return next(iter(given), None)
