import numpy as np
import pytest

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.formats.tables import read_table
from rsa_spark.ingest.assembly import FileMatch, assemble
from rsa_spark.protein import AMINO_ACIDS, ASA, SS8_STATES, Protein

CLEAN = "id,position,residue,asa\n1E10,1,M,10.5\n1E10,3,V,0\nNA,2,K,80\n"


def summary(text, scale=None):
    return [
        (r.protein_id, r.residues, r.positions.tolist(), r.tracks[ASA].values.ravel().tolist())
        for r in read_table(text, scale)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("id,position,residue,asa", '"ID", Position ,RESIDUE,Asa'),
        CLEAN.replace("\n", "\n,,,\n\n"),
        "Measured in 2020\n\n" + CLEAN,
        CLEAN.replace(",M,", ",Met,"),
        CLEAN.replace("\n", ",\n"),
        CLEAN + "NA,2,K,80\n",
    ],
)
def test_label_tables_as_spreadsheets_save_them(text):
    assert summary(text) == [("1E10", "MV", [1, 3], [10.5, 0]), ("NA", "K", [2], [80])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("NA,0,K,1", "position"),
        ("NA,5,K,-3", "asa is '-3'"),
        ("NA,5,K,1,5", "past the header"),
        ("NA,2,K,81", "two rows"),
    ],
)
def test_a_bad_row_rejects_only_its_protein(row, cause):
    good, bad = read_table(f"{CLEAN}{row}\n")
    assert good.fault is None
    assert cause in bad.fault


def test_rsa_needs_a_named_scale():
    text = "id,position,residue,rsa\na,1,A,0.5\n"
    with pytest.raises(FormatError, match="--label-scale"):
        read_table(text)
    assert summary(text, load_scale("sander-rost"))[0][3] == [53]
    assert summary("id,position,residue,rsa,scale\na,1,A,0.5,Miller\n")[0][3] == [56.5]


def test_chain_tables():
    first, second, third = read_table("ID;Family;Context\na;F1;Entry\nb;;\nc;F1;dimer\n")
    assert (first.family, first.context, second.family, second.context) == (
        "F1",
        "entry",
        None,
        None,
    )
    assert "'dimer'" in third.fault


def test_a_custom_scale_is_read_from_a_table(tmp_path):
    rows = [f"{letter};{100 + index},5\n" for index, letter in enumerate(AMINO_ACIDS)]
    (tmp_path / "mine.csv").write_text("Residue;Max_ASA\n" + "".join(rows))
    scale = load_scale(str(tmp_path / "mine.csv"))
    assert scale.name == "custom:mine.csv"
    np.testing.assert_array_equal(scale.maximum(np.array([0, 19, 20])), [100.5, 119.5, 110])
    (tmp_path / "mine.csv").write_text("residue;max_asa\n" + "".join(rows[1:]))
    with pytest.raises(UserError, match="no maximum for A"):
        load_scale(str(tmp_path / "mine.csv"))


ALL_LABELS = """\
id,position,residue,ss8,phi,psi,disordered,z_score
a,1,M,-,360,150.5,1,
a,2,K,h,-60,-45,FALSE,14.5
a,4,L,P,,,0,999
a,5,A,,,,,-1.5
b,1,G,,,,1,
"""


def assembled(protein, *tables):
    parsed_files = [r for text in tables for r in read_table(text) if r.protein_id == protein.id]
    return assemble(
        protein, [FileMatch(f"{i}.csv", "table", r) for i, r in enumerate(parsed_files)]
    )


def test_states_torsions_and_disorder_need_no_areas():
    protein = assembled(Protein("a", "MKVLA"), ALL_LABELS, "id,context\na,entry\n")
    coil, helix, blank = SS8_STATES.index("C"), SS8_STATES.index("H"), np.nan
    expected = {
        "ss8": [coil, helix, blank, coil, blank],
        "phi": [blank, -60, blank, blank, blank],
        "psi": [150.5, -45, blank, blank, blank],
        "disordered": [1, 0, blank, 0, blank],
        "z_score": [blank, 14.5, blank, blank, -1.5],
    }
    assert (set(protein.labels), protein.tracks, protein.context) == (set(expected), {}, "entry")
    for name, values in expected.items():
        np.testing.assert_array_equal(protein.label(name), values)


def test_a_protein_gets_only_the_labels_that_it_has_a_value_of():
    assert set(assembled(Protein("b", "G"), ALL_LABELS).labels) == {"disordered"}


def test_topology_is_read_in_either_case_and_a_wrong_letter_is_named():
    table = "id,position,residue,topology\na,1,M,S\na,2,K,o\na,4,L,M\na,5,A,-\nb,1,G,H\n"
    states = assembled(Protein("a", "MKVLA"), table).label("topology")
    np.testing.assert_array_equal(states, [4, 1, np.nan, 2, np.nan])
    assert "topology is 'H', but should be one of I O M B S" in read_table(table)[1].fault


def test_two_tables_may_give_different_labels():
    protein = assembled(Protein("b", "G"), ALL_LABELS, "id,position,residue,asa\nb,1,G,40\n")
    assert (protein.label("asa").tolist(), protein.label("disordered").tolist()) == ([40], [1])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,2,G,Q,,,,", "line 7: ss8 is 'Q'"),
        ("b,2,G,,270,,,", "line 7: phi is '270'"),
        ("b,2,G,,,,0.5,", "line 7: disordered is '0.5'"),
        ("b,2,G,,,,,high", "line 7: z_score is 'high'"),
        ("b,1,G,,,,0,", "two rows"),
    ],
)
def test_a_bad_label_is_named(row, cause):
    good, bad = read_table(f"{ALL_LABELS}{row}\n")
    assert good.fault is None
    assert cause in bad.fault


def test_a_label_table_needs_a_label():
    with pytest.raises(FormatError, match="one of the columns asa, rsa, ss8"):
        read_table("id,position,residue,area\na,1,M,10\n")


def test_a_long_table_keeps_its_rows_and_line_numbers():
    rows = "".join(f"p{row // 1000},{row % 1000 + 1},A,{row % 97}\n" for row in range(50_000))
    *good, bad = read_table(f"id,position,residue,asa\n{rows}\nlast,1,A,wide\n")
    areas = np.concatenate([parsed.tracks[ASA].values[:, 0] for parsed in good])
    np.testing.assert_array_equal(areas, np.arange(50_000) % 97)
    assert bad.fault.startswith("line 50003: asa")


@pytest.mark.parametrize("blank", ["NA", "#N/A", "-", "nan", ""])
def test_a_spreadsheets_blank_is_no_family(blank):
    assert [r.family for r in read_table(f"id,family\na,{blank}\nb,F1\n")] == [None, "F1"]


@pytest.mark.parametrize(("largest", "bound"), [("0.9", 1), ("1.2", 2)])
def test_fractions_are_not_taken_for_areas(largest, bound):
    with pytest.raises(FormatError, match=f"no area is above {bound}"):
        read_table(f"id,position,residue,asa\na,1,M,{largest}\na,2,K,0.1\n")
