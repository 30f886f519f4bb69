"""Decides which residue of an RSA table each row of sites means, or why there is none.

`ok` needs evidence: all that the row says about the sequence must be true of it. A residue that
happens to fit never chooses between proteomes or between genes.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.analysis.numbering import NO_RESIDUE, NumberedSequences
from rsa_spark.analysis.site_proteins import Candidates, Evidence, SiteProteins, kind_of_id
from rsa_spark.formats.layouts import Columns, Layout
from rsa_spark.formats.site_rows import Reading, cells_of, read_rows
from rsa_spark.formats.sites import Flank, Site
from rsa_spark.protein import Array

NONE = -1
_BATCH_ROWS = 200_000
_MIN_FLANK = 6  # residues. Fewer could lie somewhere in a protein by chance


class Status(IntEnum):
    """What became of a row. The column `status` has these names, in lower case."""

    OK = 0
    UNKNOWN_PROTEIN = 1
    AMBIGUOUS = 2
    OUT_OF_RANGE = 3
    RESIDUE_MISMATCH = 4
    UNREADABLE = 5
    MOVED = 6
    NO_VALUE = 7


FOUND = (Status.OK, Status.MOVED)


class Match(NamedTuple):
    """The outcome for one row."""

    status: Status
    protein: int = NONE
    position: int = NONE
    matched_by: str | None = None
    remark: str | None = None  # for the summary, which counts the rows that have each


_MATCHES = np.dtype(list(zip(Match._fields, ("i1", "i4", "i4", "O", "O"), strict=True)))
_UNREADABLE = Match(Status.UNREADABLE)
_UNCHECKED = "the site is a bare number, so nothing checked that it is numbered on this sequence"
_PROTEOMES = "the name is in several proteomes. Choose one with --proteome"


class _Choices(NamedTuple):
    """A row's proteins, in the order in which they are tried, or else why it has none."""

    candidates: Candidates
    tiers: list[list[int]]  # the canonical protein, and then its gene's other isoforms
    outcome: Match  # if there are no tiers. Otherwise what every match shares


class SiteMatcher:
    """Matches the rows of one table of sites."""

    def __init__(self, proteins: SiteProteins, sequences: NumberedSequences) -> None:
        self._proteins, self._sequences = proteins, sequences
        self._choices = lru_cache(2**16)(self._choose)
        # Of the transcripts that rows list together: those that were some row's only fit, and
        # those that some row does not fit.
        self._confirmed: set[str] = set()
        self._refuted: set[str] = set()

    def match(self, sites: pa.Table, layout: Layout) -> Array:
        """Return a record array with the fields of Match, and an element for each row."""
        matches, ties = np.full(len(sites), np.array(_UNREADABLE, _MATCHES)), {}
        for start in range(0, len(sites), _BATCH_ROWS):
            batch = sites[start : start + _BATCH_ROWS]
            left = self._settle_plain_rows(batch, layout, matches[start : start + _BATCH_ROWS])
            rows = zip((start + left).tolist(), read_rows(batch.take(left), layout), strict=True)
            for row, readings in rows:
                if len(readings) == 1:
                    matches[row] = self._match(readings[0])
                elif readings:
                    matches[row], ties[row] = self._match_transcripts(readings)
        trusted = self._confirmed - self._refuted
        for row, tied in ties.items():
            settled = [match for transcript, match in tied if transcript in trusted]
            if len({match[1:3] for match in settled}) == 1:
                matches[row] = settled[0]
        return matches

    def _settle_plain_rows(self, rows: pa.Table, layout: Layout, matches: Array) -> Array:
        """Fill in the commonest `ok`, a column at a time. Return the numbers of the other rows.

        That is a row such as TP53 R175H, which fits the one protein that it names. `_match` would
        give the same, at ten times the cost.
        """
        if layout.window or layout.peptide or layout.packed or layout.position:
            return np.arange(len(rows))
        firsts, owners = _distinct(rows, layout.protein)
        names = cells_of(rows.take(firsts), layout.protein, layout)
        found = np.array([self._only_protein(each) for each in names], _MATCHES)[owners]
        firsts, owners = _distinct(rows, (*layout.site, *layout.residue))
        claims = map(_only_claim, read_rows(rows.take(firsts), layout))
        claimed = np.array(list(claims), [("position", "i4"), ("letter", "U1")])[owners]
        found["position"] = claimed["position"]
        sequences, places = self._sequences, found[["protein", "position"]].tolist()
        letters = ["" if p == NONE else sequences[p][at - 1 : at] for p, at in places]
        is_ok = (claimed["position"] > 0) & (claimed["letter"] == np.array(letters, "U1"))
        matches[is_ok] = found[is_ok]
        return np.flatnonzero(~is_ok)

    def _only_protein(self, names: tuple[str, ...]) -> Match:
        """Return the match that these names have at any residue that fits, if they have one."""
        candidates, tiers, shared = self._choices(names)
        if not tiers or tiers[0][1:] or candidates.needs > Evidence.RESIDUE:
            return _UNREADABLE
        is_plain = self._sequences.counts_from_one(tiers[0][0])
        return Match(Status.OK, tiers[0][0], NONE, *shared[3:]) if is_plain else _UNREADABLE

    def _match_transcripts(
        self, readings: list[Reading]
    ) -> tuple[Match, tuple[tuple[str, Match], ...]]:
        """Return a row's match and, if that is ambiguous, the transcripts that fit."""
        # A name that the table or the id map knows tells which transcript is the table's.
        exact: list[tuple[str, Match]] = []
        by_gene: list[tuple[str, Match]] = []
        for reading in readings:
            is_exact = self._choices(reading.names).candidates.is_exact
            (exact if is_exact else by_gene).append((reading.names[0], self._match(reading)))
        in_table = [pair for pair in exact if pair[1].status != Status.UNKNOWN_PROTEIN]
        matches = in_table or by_gene or exact
        fitting = tuple((name, match) for name, match in matches if match.status in FOUND)
        self._refuted.update(name for name, match in matches if match.status not in FOUND)
        if len({match[1:3] for _, match in fitting}) > 1:
            return Match(Status.AMBIGUOUS), fitting
        if fitting and all(reading.site.expected for reading in readings):
            self._confirmed.update(name for name, _ in fitting)
        with_protein = (match for _, match in (*fitting, *matches) if match.protein != NONE)
        return next(with_protein, matches[0][1]), ()

    def _match(self, reading: Reading) -> Match:
        candidates, tiers, shared = self._choices(reading.names)
        site = reading.site
        has = Evidence.FLANKS if reading.flanks else bool(site.expected)
        if not tiers:
            return shared
        if has < candidates.needs:
            is_other_isoform = candidates.needs == Evidence.FLANKS
            return Match(Status.UNKNOWN_PROTEIN if is_other_isoform else Status.AMBIGUOUS)
        if not has and len(tiers[0]) > 1:
            return Match(Status.AMBIGUOUS)
        for tier in tiers if has else tiers[:1]:
            if fitting := [(p, site.position) for p in tier if _fits(reading, self._sequences[p])]:
                return self._found(Status.OK, fitting, shared, tier is tiers[0], bool(has))
        for tier in tiers if reading.flanks else ():
            if places := [(p, at) for p in tier for at in _places(reading, self._sequences[p])]:
                return self._found(Status.MOVED, places, shared, tier is tiers[0], True)
        if len(tiers[0]) > 1:
            return Match(Status.AMBIGUOUS)
        letters = self._sequences[protein := tiers[0][0]]
        if not 1 <= site.position <= len(letters):
            return shared._replace(status=Status.OUT_OF_RANGE, protein=protein)
        if letters[site.position - 1] == NO_RESIDUE:
            return shared._replace(status=Status.NO_VALUE, protein=protein)
        position = self._sequences.position(protein, site.position)
        return shared._replace(status=Status.RESIDUE_MISMATCH, protein=protein, position=position)

    def _found(
        self,
        status: Status,
        places: list[tuple[int, int]],
        shared: Match,
        is_canonical: bool,
        is_checked: bool,
    ) -> Match:
        """Return the match at a protein and a number, if there is only one such place."""
        if len(places) > 1:
            return Match(Status.AMBIGUOUS)
        protein, number = places[0]
        matched_by = shared.matched_by if is_canonical else f"{shared.matched_by}; not canonical"
        remark = shared.remark if is_checked else _UNCHECKED
        return Match(status, protein, self._sequences.position(protein, number), matched_by, remark)

    def _choose(self, names: tuple[str, ...]) -> _Choices:
        found, lookup = self._proteins.find(names), self._proteins.lookup
        if not found.proteins:
            kind = kind_of_id(found.unknown or next(filter(None, names), ""))
            remark = f"the protein is unknown, and is named by {kind}. --id-map adds other names"
            return _Choices(found, [], Match(Status.UNKNOWN_PROTEIN, remark=remark))
        if not (tiers := lookup.isoform_tiers(found.proteins)):
            remark_or_none = _PROTEOMES if lookup.spans_proteomes(found.proteins) else None
            return _Choices(found, [], Match(Status.AMBIGUOUS, remark=remark_or_none))
        shared = Match(Status.OK, matched_by=found.matched_by)
        if found.unknown:
            shared = shared._replace(
                matched_by=f"{found.matched_by}; {found.unknown} is unknown",
                remark=f"the site is numbered on {kind_of_id(found.unknown)} that is unknown, and "
                "that may be another isoform's. --id-map tells which",
            )
        return _Choices(found, tiers, shared)


def _distinct(rows: pa.Table, columns: Columns) -> tuple[Array, Array]:
    """Return a row with each distinct set of cells in these columns, and each row's among them."""
    joined = pc.binary_join_element_wise(*(rows[name] for name in columns), "\0")
    codes = joined.combine_chunks().dictionary_encode().indices.to_numpy()
    _, firsts, owners = np.unique(codes, return_index=True, return_inverse=True)
    return firsts, owners


def _only_claim(readings: list[Reading]) -> tuple[int, str]:
    """Return a position and its letter, if a row says no more than that, and otherwise NONE."""
    match readings:
        case [Reading(site=Site(position, ((at, letter),), None, ()))] if at == position:
            return position, letter
    return NONE, ""


def _fits(reading: Reading, letters: str) -> bool:
    """Return whether all that a row says is true of a sequence, at the row's own position."""
    site = reading.site
    if not site.fits(letters) or letters[site.position - 1] == NO_RESIDUE:
        return False
    if not reading.flanks:  # which would show the residue on an isoform of any length
        return site.length in (None, len(letters))
    return all(
        any(_lies_around(site.position, flank, letters) for flank in flanks)
        for flanks in reading.flanks
    )


def _places(reading: Reading, letters: str) -> list[int]:
    """Return the numbers of the residues that a row's flanks lie around."""
    site = reading.site
    if all(len(flank.letters) < _MIN_FLANK for flanks in reading.flanks for flank in flanks):
        return []
    each = [{at for f in flanks for at in _sites_of(f, letters)} for flanks in reading.flanks]
    return [at for at in set.intersection(*each) if site.fits(letters, at - site.position)]


def _lies_around(number: int, flank: Flank, letters: str) -> bool:
    return flank.offset < number and letters.startswith(flank.letters, number - 1 - flank.offset)


def _sites_of(flank: Flank, letters: str) -> Iterator[int]:
    start = letters.find(flank.letters)
    while start >= 0:
        yield start + flank.offset + 1
        start = letters.find(flank.letters, start + 1)
