import gemmi
import numpy as np
import pytest

import rsa_spark
from tests import making
from tests.making_structures import helix, pdb
from tests.tables import rsa_table

MADE = making.protein(1, 40)
UNIPROT = "sp|P12345|NAME_HUMAN"


@pytest.mark.parametrize(
    ("kind", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plot_formats(command, table, tmp_path, kind, magic):
    command("plot", table, "=$1_$+1", "-o", tmp_path / f"a.{kind}")
    assert (tmp_path / f"a.{kind}").read_bytes().startswith(magic)


def test_plot_shows_observed_values_and_asks_which_proteome(command, table, tmp_path):
    picture = tmp_path / "a.svg"
    (tmp_path / "any.pdb").write_text(pdb(helix(MADE.sequence, missing=[3])))
    command("plot", table, "P12345", "-o", picture, "--observed", tmp_path / "any.pdb")
    assert "Observed" in picture.read_text()
    assert "--proteome" in command("plot", table, "ACT1", "-o", picture, code=2).err
    command("plot", table, "ACT1", "-o", picture, "--proteome", "yeast")
    assert "Observed" not in picture.read_text()


def drawn(figure):
    """The predicted line's points, and all the text."""
    lines = [axes.lines[0].get_xydata() for axes in figure.axes]
    texts = [text for a in figure.axes for text in (*a.texts, *a.get_yticklabels())]
    return np.concatenate(lines), {text.get_text() for text in texts}


def test_a_plot_has_tracks_a_range_and_marks(table):
    rows = rsa_spark.read(table)
    figure = rsa_spark.plot(rows, "P12345", range=(11, 30), mark=[12, f"{MADE.sequence[19]}20A"])
    points, texts = drawn(figure)
    expected = rsa_spark.read(table, "P12345")[["position", "rsa"]][10:30]
    np.testing.assert_allclose(points, expected, atol=1e-6)
    assert {
        "Structure",
        "Disorder",
        "Topology",
        f"{MADE.sequence[11]}12",
        f"{MADE.sequence[19]}20A",
    } <= texts
    assert (
        not {"Structure", "Disorder"}
        & drawn(rsa_spark.plot(rows[:3].assign(ss3=None, disorder=None)))[1]
    )
    with pytest.raises(rsa_spark.UserError, match="holds 7 proteins"):
        rsa_spark.plot(rows)


def test_only_a_long_protein_is_smoothed_unasked(table):
    rows = rsa_spark.read(table, "long")
    means = rows["rsa"].rolling(11, 1, center=True).mean()
    np.testing.assert_allclose(drawn(rsa_spark.plot(rows))[0][:, 1], means, atol=1e-5)
    np.testing.assert_allclose(
        drawn(rsa_spark.plot(rows, smooth=1))[0][:, 1], rows["rsa"], atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--mark", "K2,A4"), "which has S4"),
        (("--mark", "K2", "--range", "3-9"), "outside the plot"),
        (("--range", "20-30"), "it has 10"),
        (("--range", "9-3"), "FIRST-LAST"),
    ],
)
def test_a_mark_or_range_that_does_not_fit_is_refused(command, table, tmp_path, options, cause):
    assert cause in command("plot", table, "HIS2", "-o", tmp_path / "a.png", *options, code=2).err


@pytest.mark.parametrize(("tag", "suffix"), [("", "pdb"), ("HHHHHH", "cif")])
def test_colour_matches_by_alignment(command, table, tmp_path, tag, suffix):
    chain = helix(tag + MADE.sequence[3:], first=101, missing=[20, 21])
    (tmp_path / "in.pdb").write_text(pdb(chain, helix("W" * 25, "B", shift=(30, 0, 0))))
    command("colour", table, "P12345", tmp_path / "in.pdb", "-o", tmp_path / f"out.{suffix}")
    ours, other = gemmi.read_structure(str(tmp_path / f"out.{suffix}"))[0]
    rsa = rsa_table(table).query("protein_id == @UNIPROT")["rsa"].to_numpy()
    expected = np.delete([-1] * len(tag) + list(100 * rsa[3:]), [20, 21])
    np.testing.assert_allclose([residue[0].b_iso for residue in ours], expected, atol=0.01)
    assert {atom.b_iso for residue in other for atom in residue} == {-1}


def test_colour_keeps_a_chain_whole_across_ter_at_a_gap(command, table, tmp_path):
    pieces = (helix(MADE.sequence, missing=gone) for gone in (range(10, 40), range(12)))
    (tmp_path / "in.pdb").write_text(pdb(*pieces))
    done = command("colour", table, "P12345", tmp_path / "in.pdb", "-o", tmp_path / "out.pdb")
    assert "38 residues of chain A" in done.out
    (chain,) = gemmi.read_structure(str(tmp_path / "out.pdb"))[0]
    assert sum(residue[0].b_iso >= 0 for residue in chain) == 38


def test_a_viewer_finds_the_polymer_in_a_coloured_mmcif_file(command, table, tmp_path):
    (tmp_path / "in.pdb").write_text(pdb(helix(MADE.sequence, first=101)))
    command("colour", table, "P12345", tmp_path / "in.pdb", "-o", tmp_path / "out.cif")
    block = gemmi.cif.read(str(tmp_path / "out.cif"))[0]
    assert set(map(int, block.find_values("_atom_site.label_seq_id"))) == set(range(1, 41))
    assert not block.find_values("_chem_comp.type")


def test_python_plots_a_protein_by_its_gene(table):
    assert rsa_spark.plot(rsa_spark.read(table, "GENE1"), "GENE1").axes


def test_plot_takes_a_tagged_structure(command, table, tmp_path):
    (tmp_path / "in.pdb").write_text(pdb(helix("GSHWW" + MADE.sequence[:30])))
    command("plot", table, "P12345", "-o", tmp_path / "a.svg", "--observed", tmp_path / "in.pdb")
    assert "Observed" in (tmp_path / "a.svg").read_text()


def test_no_view_writes_over_what_it_reads_through_a_link(command, table, tmp_path):
    (tmp_path / "in.pdb").write_text(pdb(helix(MADE.sequence)))
    (tmp_path / "out.pdb").symlink_to("in.pdb")
    (tmp_path / "rows.tsv").symlink_to(table / "_proteins.tsv")
    colour = ("colour", table, "P12345", tmp_path / "in.pdb", "-o", tmp_path / "out.pdb")
    assert "this command reads" in command(*colour, code=2).err
    assert "inside the table" in command("export", table, "-o", tmp_path / "rows.tsv", code=2).err
