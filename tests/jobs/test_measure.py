import gzip
import tarfile

import gemmi
import numpy as np
import pandas as pd
import pytest

import rsa_spark
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.protein import ASA
from rsa_spark.structure.labels import read_structure
from tests import making
from tests.making_structures import helix, pdb, seqres
from tests.tables import rejects, side_file

SEQUENCE = making.sequence(40, 5)
MODEL = "AF-P12345-F1-model_v4"


def with_confidence(atoms, values):
    lines = atoms.splitlines(keepends=True)
    return "".join(f"{s[:60]}{values[int(s[22:26]) - 1]:6.2f}{s[66:]}" for s in lines)


@pytest.mark.parametrize(
    ("head", "unit", "is_kept"),
    [
        ("TITLE     ALPHAFOLD MONOMER V2.0 PREDICTION FOR IT\n", 1, True),
        ("TITLE     ESMFOLD V1 PREDICTION FOR INPUT\n", 0.01, True),
        ("", 1, True),
        (pdb().removesuffix("END\n"), 1, False),
    ],
    ids=["AlphaFold DB", "ESMFold", "ColabFold", "experiment"],
)
def test_only_a_predicted_models_b_factors_are_plddt(head, unit, is_kept):
    values = np.arange(40) + 50
    (chain,) = read_structure(f"{head}{with_confidence(helix(SEQUENCE), values * unit)}END\n")
    assert ("plddt" in chain.tracks) == is_kept
    if is_kept:
        np.testing.assert_allclose(chain.tracks["plddt"].values[:, 0], values)


def with_b_factors(atoms, backbone, side_chain):
    lines = atoms.splitlines(keepends=True)
    factors = (int(s[22:26]) + (side_chain if s[13:15] == "CB" else backbone) for s in lines)
    return "".join(f"{s[:60]}{b:6.2f}{s[66:]}" for s, b in zip(lines, factors, strict=True))


@pytest.mark.parametrize(
    ("side_chain", "origin", "has_plddt"),
    [(45, None, True), (55, None, False), (55, "predicted", True), (45, "experimental", False)],
)
def test_a_file_with_no_header_is_judged_by_its_side_chains(side_chain, origin, has_plddt):
    text = f"{with_b_factors(helix(SEQUENCE), 50, side_chain)}END\n"
    only_atoms = gemmi.MmcifOutputGroups(False, block_name=True, atoms=True, group_pdb=True)
    as_cif = gemmi.read_pdb_string(text).make_mmcif_document(only_atoms).as_string()
    for dialect in (text, as_cif):
        (chain,) = read_structure(dialect, origin=origin)
        assert ("plddt" in chain.tracks, bool(chain.assumption)) == (has_plddt, not origin)


def test_sites_of_a_lone_structure_go_by_its_own_numbers(job, tmp_path):
    atoms = helix(SEQUENCE, first=11, missing=[20]).replace("A  12 ", "A  11A")
    (tmp_path / "lone.pdb").write_text(f"{atoms}END\n")
    said = job("measure", tmp_path / "lone.pdb", "-o", tmp_path / "out").out
    assert "For 1 protein, the file has no header, and is taken for an experiment's" in said
    rows = rsa_spark.read(tmp_path / "out")
    assert rows["author_number"][:3].tolist() == ["11", "11A", "13"]
    sites = [f"{SEQUENCE[9]}20", f"{SEQUENCE[19]}20", "50", "31", "5", "51"]
    found = rsa_spark.annotate(pd.DataFrame({"id": "lone", "site": sites}), tmp_path / "out")
    statuses = ["ok", "residue_mismatch", "ok", "no_value", "no_value", "out_of_range"]
    assert found["status"].tolist() == statuses
    assert found["position"][:3].tolist() == [10, 10, 39]


def model_cif(sequence, accession, gene, start=1):
    """As AlphaFold DB writes it, with each fragment numbered from 1."""
    structure = gemmi.read_pdb_string(seqres(sequence) + helix(sequence))
    structure.setup_entities()
    structure.assign_label_seq_id()
    names = {"db_accession": accession, "gene_name": gene, "seq_db_align_begin": start}
    header = "".join(f"_ma_target_ref_db_details.{tag} {value}\n" for tag, value in names.items())
    block, _, rest = structure.make_mmcif_document().as_string().partition("\n")
    return f"{block}\n_ma_qa_metric.name pLDDT\n{header}{rest}"


def test_an_archive_of_alphafold_db(job, tmp_path):
    long = making.sequence(520, 7)
    files = {
        **{
            f"AF-Q00001-F{n}-model_v4.cif.gz": model_cif(long[at:][:300], "Q00001", "LONG", at + 1)
            for n, at in enumerate((0, 200, 400), 1)
        },
        f"{MODEL}.cif.gz": model_cif(SEQUENCE, "P12345", "SHORT"),
        f"{MODEL}.pdb.gz": "It is never read.",
        "renamed.cif.gz": model_cif(making.sequence(30, 8), "P99999", "OTHER"),
    }
    with tarfile.open(tmp_path / "all.tar", "w") as tar:
        for name, text in files.items():
            (tmp_path / name).write_bytes(gzip.compress(text.encode()))
            tar.add(tmp_path / name, name)
    job("measure", tmp_path / "all.tar", "-o", tmp_path / "out")
    listed = side_file(tmp_path / "out", "_proteins.tsv").set_index("gene")["accession"].to_dict()
    assert listed == {"LONG": "Q00001", "SHORT": "P12345", "OTHER": "P99999"}
    rows = rsa_spark.read(tmp_path / "out", "LONG")
    assert "".join(rows["residue"]) == long
    assert (rows["author_number"].astype(int) == rows["position"]).all()
    # A fragment's end would be coil.
    assert "".join(rows["ss3"]) == "C" + "H" * 518 + "C"


def test_each_chain_finds_its_protein_whatever_the_files_name(job, tmp_path):
    one, other, partner = (making.sequence(200, seed) for seed in (11, 12, 13))
    fused = one[20:80] + partner[:40] + one[85:120] + "W" + one[121:150]
    chains = [helix(fused), helix(other[:50], "B", shift=(40, 0, 0))]
    chains.append(helix(other[120:180], "C", shift=(80, 0, 0)))
    (tmp_path / "complex.pdb").write_text(pdb(*chains))
    (tmp_path / "whole.fasta").write_text(f">one\n{one}\n>other\n{other}\n")
    job("measure", tmp_path / "complex.pdb", tmp_path / "whole.fasta", "-o", tmp_path / "out")
    seen = rsa_spark.read(tmp_path / "out").dropna(subset="rsa").groupby("protein_id")["position"]
    assert set(seen.get_group("one")) >= {*range(21, 79), *range(88, 121), *range(122, 151)}
    assert set(seen.get_group("one")) <= set(range(21, 151))
    assert set(seen.get_group("other")) == {*range(1, 51), *range(121, 181)}


def test_real_entries_and_models(job, shared, tmp_path):
    folder = shared / "faults" / "structures"
    job("measure", folder, "-o", tmp_path / "out")
    rows = rsa_spark.read(tmp_path / "out")
    counts = rows.groupby("protein_id", observed=True)[["rsa", "plddt"]].count()
    assert counts.loc["3JQH"].tolist() == [23, 0]
    models = counts[counts.index.str.startswith(("boltz", "chai"))]
    assert len(models) >= 2
    assert (models["plddt"] == models["rsa"]).all()
    with gzip.open(shared / "data/proteomes/human.fasta.gz", "rt") as lines:
        wanted = [r for r in read_fasta(lines) if r.id[3:9] in ("Q9BYF1", "P29274")]
    (tmp_path / "two.fasta").write_text(making.fasta(wanted))
    entries = (folder / "6m0j.pdb.gz", folder / "6WQA.cif.gz")
    job("measure", *entries, tmp_path / "two.fasta", "-o", tmp_path / "placed")
    placed = rsa_spark.read(tmp_path / "placed").dropna(subset="rsa")
    assert (placed["author_number"].astype(int) == placed["position"]).mean() > 0.995
    assert placed.groupby("protein_id", observed=True).size().min() > 270
    job("plot", tmp_path / "placed", "P29274", "--observed", entries[1], "-o", tmp_path / "a.png")


def test_a_measured_table_serves_every_command(job, tmp_path):
    folder, out = tmp_path / "structures", tmp_path / "measured"
    folder.mkdir()
    atoms = with_confidence(helix(SEQUENCE), [90] * 25 + [30] * 15)
    (folder / f"{MODEL}.pdb").write_text(f"{atoms}END\n")
    other = making.sequence(40, 6)
    (folder / "1abc.pdb").write_text(seqres(other) + pdb(helix(other, missing=range(12))))
    (folder / "broken.pdb").write_text("HEADER\nATOM      1")
    job("measure", folder, "-o", out)
    assert set(rejects(out)) == {"broken"}

    rows = rsa_spark.read(out, "P12345")
    (chain,) = read_structure(f"{atoms}END\n")
    np.testing.assert_array_equal(rows["asa"], chain.tracks[ASA].values[:, 0])
    assert "".join(rows["ss3"]) == "C" + "H" * 38 + "C"
    np.testing.assert_allclose(rows[["phi", "psi"]][1:-1], [[-57, -47]] * 38, atol=0.2)
    assert rows[["rsa_low", "confidence", "p_exposed", "disorder"]].isna().all(axis=None)
    assert (
        side_file(out, "_proteins.tsv").set_index("protein_id")["disordered_fraction"]["1abc"]
        == "0.3000"
    )

    sites = pd.DataFrame({"protein": ["P12345", "1ABC"], "site": [30, 3]})
    found = rsa_spark.annotate(sites, out)
    assert (found["plddt"][0], found["disorder"][1], pd.isna(found["rsa"][1])) == (30, 1, True)
    job("regions", out, "--kind", "disordered", "-o", tmp_path / "regions.tsv")
    regions = side_file(tmp_path, "regions.tsv").set_index("protein_id")[["start", "end"]]
    assert regions.T.to_dict("list") == {"1abc": [1, 12], MODEL: [27, 40]}
    for name, track in (("P12345", "pLDDT"), ("1abc", "Disorder")):
        job("plot", out, name, "-o", tmp_path / "a.svg")
        assert track in (tmp_path / "a.svg").read_text()
    assert (
        "rsa-spark measure" in job("score", folder, "-o", tmp_path / "rsa", "--model", "fast").out
    )


def test_casp10_agrees_with_mkdssp(job, shared, tmp_path):
    folder = shared / "data" / "casp10"
    job("measure", folder / "structures", "-o", tmp_path / "ours")
    job("measure", folder / "dssp", "-o", tmp_path / "theirs")
    ours, theirs = (rsa_spark.read(tmp_path / name) for name in ("ours", "theirs"))
    both = ours.merge(theirs, on=["protein_id", "position", "residue"]).dropna(
        subset=["asa_x", "asa_y"]
    )
    assert len(both) > 22_000
    assert both["asa_x"].corr(both["asa_y"]) >= 0.995
    assert (both["ss3_x"].astype(str) == both["ss3_y"].astype(str)).mean() >= 0.95
