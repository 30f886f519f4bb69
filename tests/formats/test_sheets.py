import numpy as np
import pytest

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.tables import read_table
from rsa_spark.protein import AMINO_ACIDS, ASA
from rsa_spark.scales import load_scale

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
def test_a_bad_row_spoils_only_its_protein(row, cause):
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


def test_a_scale_of_ones_own(tmp_path):
    rows = [f"{letter};{100 + index},5\n" for index, letter in enumerate(AMINO_ACIDS)]
    (tmp_path / "mine.csv").write_text("Residue;Max_ASA\n" + "".join(rows))
    scale = load_scale(str(tmp_path / "mine.csv"))
    assert scale.name == "custom:mine.csv"
    np.testing.assert_array_equal(scale.maximum(np.array([0, 19, 20])), [100.5, 119.5, 110])
    (tmp_path / "mine.csv").write_text("residue;max_asa\n" + "".join(rows[1:]))
    with pytest.raises(UserError, match="no maximum for A"):
        load_scale(str(tmp_path / "mine.csv"))
