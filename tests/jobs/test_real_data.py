"""The shipped models and the readers, on third-party data."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rsa_spark.accuracy import accuracy
from rsa_spark.analysis.catalogue import headline_metrics
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.formats.text import read_text
from rsa_spark.ingest.kinds import READERS
from rsa_spark.model.saving import load_model
from rsa_spark.protein import Protein
from rsa_spark.storage import locate
from rsa_spark.structure.placement import place
from scripts.collect_figures import main_metrics
from tests import making
from tests.tables import assert_same, manifest, predicted, protein_table, stored_table

slow = pytest.mark.slow


@pytest.fixture
def data(shared):
    return shared / "data"


def proteome(file):
    records = read_fasta(read_text(locate(file).stat()).splitlines())
    return [Protein(record.id, record.sequence) for record in records]


@pytest.mark.parametrize(
    "name",
    ["fast", "predrsa", *(pytest.param(n, marks=slow) for n in ("light", "standard", "accurate"))],
)
def test_published_figures_still_hold(job, data, tmp_path, name):
    test_set, published = headline_metrics(name)
    wanted = [
        "sequences.fasta",
        "labels.tsv",
        *(["pssm", "ss2", "diso"] if name == "predrsa" else []),
    ]
    job(
        "evaluate",
        *(data / test_set / n for n in wanted),
        "-o",
        tmp_path,
        "--model",
        name,
    )
    found = json.loads((tmp_path / "metrics.json").read_text())
    assert main_metrics(found) == pytest.approx(published, abs=0.003, rel=0.01)
    # T0666, a channel, is among the proteins that teach topology. It has no areas there.
    knows_topology = "topology" in load_model(name).recipe.final_stages
    assert (found["n_seen_in_training"], found["n_unscored"]) == (knows_topology, 0)


def test_alignments_and_hmms_serve_at_least_as_well_as_pssms(job, data, tmp_path):
    folder, model = data / "profile200", load_model("predrsa")
    job("ingest", folder / "sequences.fasta", folder / "labels.tsv", "-o", tmp_path)
    table = protein_table(tmp_path)
    proteins = [table[file.name.partition(".")[0]] for file in (folder / "hhm").iterdir()]
    observed = np.concatenate([model.scale.rsa(p.asa, p.codes) for p in proteins])

    def pcc(kind):
        files = (next((folder / kind).glob(f"{p.id}.*")) for p in proteins)
        texts = (read_text(locate(file).stat()) for file in files)
        given = [
            replace(p, tracks=place(READERS[kind](text)[0], p.sequence))
            for p, text in zip(proteins, texts, strict=True)
        ]
        rsa, seen = model.predict(given, model.scale)["rsa"], np.isfinite(observed)
        return accuracy(observed[seen], rsa[seen])["pcc"]

    found = {kind: pcc(kind) for kind in ("pssm", "a3m", "hhm")}
    assert len(proteins) == 40
    assert min(found["a3m"], found["hhm"]) >= found["pssm"] - 0.02


@pytest.mark.parametrize("kind", [pytest.param("structures", marks=slow), "dssp"])
def test_labels_from_structures_agree_with_the_label_table(job, data, tmp_path, kind):
    folder, areas = data / "casp10", []
    for source in ("labels.tsv", kind):
        job("ingest", folder / "sequences.fasta", folder / source, "-o", tmp_path / source)
        table = protein_table(tmp_path / source)
        areas.append(np.concatenate([table[name].asa for name in sorted(table)]))
    both = np.isfinite(areas[0] + areas[1])
    figures = accuracy(areas[0][both], areas[1][both])
    assert both.sum() >= 0.99 * np.isfinite(areas[0]).sum()
    assert figures["pcc"] >= 0.995
    assert figures["mae"] <= 2


@slow
def test_e_coli_is_identical_however_it_is_scored(job, data, tmp_path, bucket):
    fasta = data / "proteomes" / "ecoli.fasta.gz"
    expected = predicted(proteome(fasta)).assign(proteome="ecoli")
    assert len(expected) == 1_354_252
    for out, partitions in [(tmp_path, 1), (f"{bucket}/ecoli", 7)]:
        job("score", fasta, "-o", out, "--model", "fast", "--partitions", partitions)
        assert_same(stored_table(locate(out)), expected)


@slow
def test_with_one_percent_of_yeast_changed_only_those_are_scored(job, data, tmp_path):
    fasta, old, new = data / "proteomes" / "yeast.fasta.gz", tmp_path / "old", tmp_path / "new"
    job("score", fasta, "-o", old, "--model", "fast")
    yeast = proteome(fasta)
    changed = [replace(p, sequence=f"{p.sequence}W") for p in yeast[::100]]
    yeast[::100] = changed
    (tmp_path / "made.fasta").write_text(making.fasta(yeast))
    job("score", tmp_path / "made.fasta", "-o", new, "--model", "fast", "--previous", old)
    assert list(manifest(new)["notes"].values()) == [len(yeast) - len(changed)]
    assert_same(stored_table(locate(new)), predicted(yeast))
