"""DSSP's classic output, as labels."""

import re
from dataclasses import dataclass

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.reading import Reading, check_position, malformed
from rsa_spark.protein import ASA, Track

_ROW = re.compile(r"(?P<number>[ \d-]{4}[\d>])(?P<insertion>.)(?P<chain>.) (?P<letter>[A-Za-z]) ")
# With the hydrogen bond that follows it, which shows that the columns have not slipped.
_AREA = re.compile(r"(?: {3}\d| {2}\d\d| \d{3})[ \d-]{6}\d,")
_SHORTEST_ROW = 130  # the coordinates end the row, so a shorter one was cut


@dataclass(frozen=True)
class Row:
    chain: str
    number: int
    insertion: str
    letter: str
    asa: int
    after_break: bool


def read_dssp(text: str) -> list[Reading]:
    chains: dict[str, list[Row]] = {}
    for row in parse_rows(text):
        chains.setdefault(row.chain, []).append(row)
    # DSSP measures each chain with all the others in place.
    context = "entry" if len(chains) > 1 else "alone"
    return [_chain(rows, context) for rows in chains.values()]


def parse_rows(text: str) -> list[Row]:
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
    if match is None or len(line.rstrip()) < _SHORTEST_ROW or not _AREA.match(line, 34):
        raise ValueError(line)
    chain, number = match["chain"].strip(), match["number"]
    # DSSP 3 marks what does not fit with ">", and appends CHAIN, AUTHCHAIN, NUMBER and RESNUM.
    appended = line[136:].split()
    if chain == ">":
        chain = appended[1]
    if number.endswith(">"):
        number = appended[3]
    letter = "C" if match["letter"].islower() else match["letter"]  # half of a disulphide
    return Row(chain, int(number), match["insertion"], letter, int(line[34:38]), after_break)


def _chain(listed: list[Row], context: str) -> Reading:
    # Alternative residue types at one site repeat its number. The first stands for the site.
    sites = [(row.number, row.insertion) for row in listed]
    rows = [row for i, row in enumerate(listed) if i == 0 or sites[i] != sites[i - 1]]
    asa = np.array([[np.nan if row.letter == "X" else row.asa] for row in rows], np.float32)
    return Reading(
        "".join(row.letter for row in rows),
        {ASA: Track(asa, "dssp")},
        chain=rows[0].chain,
        numbers=np.array([row.number for row in rows]),
        run_starts=[index for index, row in enumerate(rows) if row.after_break],
        context=context,
    )
