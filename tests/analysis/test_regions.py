import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsa_spark
from rsa_spark.analysis.smoothing import moving_mean
from rsa_spark.protein import Protein
from tests import making
from tests.making_tables import scored, write_table

A = Protein("a;b", making.sequence(50), header="Thing OS=Man GN=ABC")
B = Protein("b", making.sequence(12, 1) + "X" + making.sequence(11, 2))
C = Protein("c", making.sequence(9, 3))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    items = [
        scored(A, rsa=[0.04] * 20 + [0.6] * 30, disorder=[0] * 30 + [1] * 8 + [0] + [1] * 11),
        scored(B, rsa=[0.6] * 24, disorder=[0.9] * 24),
        scored(C, rsa=[0.2] * 9, disorder=[0.9] * 9),
    ]
    return write_table(tmp_path_factory.mktemp("regions") / "rsa", items, parts=1)


def regions(command, table, *options):
    return pd.read_csv(io.StringIO(command("regions", table, "-o", "-", *options).out), sep="\t")


def spans(found):
    return list(zip(found["protein_id"], found["start"], found["end"], strict=True))


def test_regions_bridge_a_dip_and_stop_at_x_and_at_a_proteins_end(command, made):
    found = regions(command, made, "--kind", "disordered")
    assert spans(found) == [("a;b", 31, 50), ("b", 1, 12), ("b", 14, 24)]
    first = found.iloc[0]
    assert (first["sequence"], first["length"], first["gene"]) == (A.sequence[30:], 20, "ABC")
    assert (first["mean_disorder"], first["mean_rsa"]) == (0.95, 0.6)


def test_kinds_and_options(command, made):
    assert spans(regions(command, made, "--kind", "buried")) == [("a;b", 1, 18)]
    assert spans(regions(command, made, "--kind", "exposed", "--protein", "abc")) == [
        ("a;b", 21, 50)
    ]
    options = ("--kind", "disordered", "--window", 1, "--min-length", 9, "--cutoff", 0.95)
    assert spans(regions(command, made, *options)) == [("a;b", 40, 50)]
    assert regions(command, made, "--kind", "exposed", "--cutoff", 1).empty
    assert (
        "odd" in command("regions", made, "--kind", "buried", "-o", "-", "--window", 4, code=2).err
    )


def test_gff3(command, made, tmp_path):
    command("regions", made, "--kind", "buried", "-o", tmp_path / "a.gff3")
    version, line = (tmp_path / "a.gff3").read_text().splitlines()
    assert version == "##gff-version 3"
    *cells, attributes = line.split("\t")
    assert cells == ["a%3Bb", "rsa-spark", "polypeptide_region", "1", "18", ".", ".", "."]
    assert attributes.startswith(
        f"ID=region1;Name=buried;sequence={A.sequence[:18]};mean_rsa=0.04;"
    )


def test_gff3_escapes_only_what_it_reserves(command, tmp_path):
    protein = Protein("a:+@=", A.sequence, header="OS=Man GN=b:+@;é")
    table = write_table(tmp_path / "rsa", [scored(protein, rsa=[0] * 50)])
    line = command("regions", table, "--kind", "buried", "-o", "-", "--format", "gff3").out
    assert "\na:+@%3D\t" in line
    assert ";gene=b:+@%3Bé;" in line


def test_bed_counts_from_zero(command, made, tmp_path):
    arguments = ("regions", made, "--kind", "buried", "-o", tmp_path / "a.bed")
    command(*arguments)
    assert (tmp_path / "a.bed").read_text() == "a;b\t0\t18\tburied\n"
    command(*arguments, "--format", "tsv", code=2)


def test_python_takes_a_table_or_a_frame(command, made):
    expected = spans(regions(command, made, "--kind", "disordered"))
    for table in (made, rsa_spark.read(made)):
        assert spans(rsa_spark.regions(table, "disordered")) == expected
        assert spans(rsa_spark.regions(table, "exposed", protein="ABC")) == [("a;b", 21, 50)]


def test_a_table_with_no_disorder_is_refused_and_a_protein_with_none_counted(command, tmp_path):
    arguments = ("--kind", "disordered", "-o", tmp_path / "a.tsv")
    none = write_table(tmp_path / "none", [scored(A, disorder=None)])
    assert "has no disorder" in command("regions", none, *arguments, code=2).err
    assert not (tmp_path / "a.tsv").exists()
    some = write_table(tmp_path / "some", [scored(A, disorder=None), B])
    assert "for 1 protein" in command("regions", some, *arguments).err


RECEPTOR = Protein("r", making.sequence(40, 4) + "X" + making.sequence(29, 5))
TOPOLOGY = "S" * 12 + "O" * 18 + "M" * 20 + "I" * 20


@pytest.fixture(scope="module")
def receptors(tmp_path_factory):
    items = [
        scored(RECEPTOR, rsa=[0.6] * 70, disorder=[1] * 20 + [0] * 50, topology=TOPOLOGY),
        scored(A, rsa=[0.6] * 50, topology="B" * 9 + "OO" + "B" * 9 + "I" * 21 + "B" * 9),
        scored(C, rsa=[0.6] * 9, topology=None),
    ]
    return write_table(tmp_path_factory.mktemp("receptors") / "rsa", items, parts=1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("membrane", [(31, 50, "M")]),
        ("signal", [(1, 12, "S")]),
        ("exposed", [(13, 30, "O"), (51, 70, "I")]),
        ("exposed --side outside", [(13, 30, "O")]),
        ("exposed --side inside", [(51, 70, "I")]),
        ("disordered", [(1, 20, "SO")]),
    ],
)
def test_topology_decides_regions(command, receptors, options, expected):
    found = regions(command, receptors, "--protein", "r", "--kind", *options.split())
    assert list(found[["start", "end", "topology"]].itertuples(index=False)) == expected


def test_each_proteins_segments_and_signal_peptide_are_counted(command, receptors):
    listed = pd.read_csv(receptors / "_proteins.tsv", sep="\t", keep_default_na=False)
    assert listed["membrane_segments"].tolist() == ["1", "3", ""]
    assert listed["signal_length"].tolist() == ["12", "0", ""]
    assert len(regions(command, receptors, "--kind", "membrane")) == 4


def test_a_protein_with_no_topology_has_exposed_regions_and_no_side(command, receptors):
    assert spans(regions(command, receptors, "--kind", "exposed", "--protein", "c")) == [
        ("c", 1, 9)
    ]
    outside = ("regions", receptors, "-o", "-", "--kind", "exposed", "--side", "outside")
    assert "for 1 protein" in command(*outside).err
    assert "has no topology" in command(*outside, "--protein", "c", code=2).err
    assert "no side" in command(*outside, "--kind", "membrane", code=2).err


@given(
    st.lists(st.lists(st.floats(0, 1) | st.just(np.nan), min_size=1), min_size=1), st.integers(0, 5)
)
def test_the_moving_mean_equals_pandas_for_each_protein(proteins, half):
    starts = np.cumsum([0, *map(len, proteins)])[:-1]
    found = moving_mean(np.concatenate(proteins), 2 * half + 1, starts)
    series = [pd.Series(values, dtype=float) for values in proteins]
    expected = [s.rolling(2 * half + 1, 1, center=True).mean().where(s.notna()) for s in series]
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-6)
