"""DSSP's classic output, as labels."""

import re
from dataclasses import dataclass

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.parsed_file import ParsedFile, check_position, malformed
from rsa_spark.protein import ASA, AUTHOR_NUMBER, PHI, PSI, SS8, SS8_STATES, Track, author_number

_ROW = re.compile(r"(?P<number>[ \d-]{4}[\d>])(?P<insertion>.)(?P<chain>.) (?P<letter>[A-Za-z]) ")
# With the hydrogen bond that follows it, which shows that the columns have not slipped.
_AREA = re.compile(r"(?: {3}\d| {2}\d\d| \d{3})[ \d-]{6}\d,")
_TORSION = re.compile(r" *-?\d+\.\d")
_NO_TORSION = 360
_MIN_ROW_LENGTH = 130  # the coordinates end the row, so a shorter one was cut


@dataclass(frozen=True)
class Row:
    """One residue's line of a DSSP file. ASA is in square ångströms, and torsions in degrees."""

    chain: str
    number: int
    insertion: str
    letter: str
    asa: int
    state: int  # an index into SS8_STATES
    phi: float
    psi: float
    after_break: bool


def read_dssp(text: str) -> list[ParsedFile]:
    """Return one parsed file for each chain, with its areas, states and torsions."""
    chains: dict[str, list[Row]] = {}
    for row in parse_rows(text):
        chains.setdefault(row.chain, []).append(row)
    # DSSP measures each chain with all the others in place.
    context = "entry" if len(chains) > 1 else "alone"
    return [_chain(rows, context) for rows in chains.values()]


def parse_rows(text: str) -> list[Row]:
    """Return the residue lines of all chains, checked against the header's count."""
    lines = text.split("\n")
    first = next((i for i, line in enumerate(lines, 1) if line.startswith("  #  RESIDUE")), None)
    total = re.search(r"^ *(\d+).*TOTAL NUMBER OF RESIDUES", text, re.MULTILINE)
    if first is None or total is None:
        raise FormatError("it is not classic DSSP output: run mkdssp with --output-format dssp")
    rows, serial, after_break = [], 0, True
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip():
            continue
        serial += 1
        check_position(line[:5].strip(), serial, number)
        if line[13:14] == "!":
            after_break = True
            continue
        try:
            rows.append(_row(line, after_break))
        except (ValueError, IndexError):
            raise malformed(number, line) from None
        after_break = False
    if len(rows) != int(total[1]) or not rows:
        raise FormatError(f"it lists {len(rows)} residues where its header counts {total[1]}")
    return rows


def _row(line: str, after_break: bool) -> Row:
    match = _ROW.match(line, 5)
    if match is None or len(line.rstrip()) < _MIN_ROW_LENGTH or not _AREA.match(line, 34):
        raise ValueError(line)
    chain, number = match["chain"].strip(), match["number"]
    # DSSP 3 marks what does not fit with ">", and appends CHAIN, AUTHCHAIN, NUMBER and RESNUM.
    appended = line[136:].split()
    if chain == ">":
        chain = appended[1]
    if number.endswith(">"):
        number = appended[3]
    letter = "C" if match["letter"].islower() else match["letter"]  # half of a disulphide
    # Coil is blank, and DSSP 4 calls some of it P (polyproline).
    state = SS8_STATES.index("C" if line[16] in " P" else line[16])
    labels = int(line[34:38]), state, _torsion(line[103:109]), _torsion(line[109:115])
    return Row(chain, int(number), match["insertion"], letter, *labels, after_break)


def _torsion(field: str) -> float:
    if not _TORSION.fullmatch(field):
        raise ValueError(field)
    return np.nan if float(field) == _NO_TORSION else float(field)


def _chain(listed: list[Row], context: str) -> ParsedFile:
    # Alternative residue types at one site repeat its number. The first stands for the site.
    sites = [(row.number, row.insertion) for row in listed]
    rows = [row for i, row in enumerate(listed) if i == 0 or sites[i] != sites[i - 1]]
    labels = {
        ASA: [np.nan if row.letter == "X" else row.asa for row in rows],
        SS8: [row.state for row in rows],
        PHI: [row.phi for row in rows],
        PSI: [row.psi for row in rows],
        AUTHOR_NUMBER: [author_number(row.number, row.insertion) for row in rows],
    }
    return ParsedFile(
        "".join(row.letter for row in rows),
        {name: Track(np.array(v, np.float32)[:, None], "dssp") for name, v in labels.items()},
        chain=rows[0].chain,
        numbers=np.array([row.number for row in rows]),
        run_starts=[index for index, row in enumerate(rows) if row.after_break],
        context=context,
    )
