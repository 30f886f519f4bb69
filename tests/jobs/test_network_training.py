import json

import pytest

import rsa_spark
from rsa_spark.model.saving import load_model
from tests import making

MADE = [making.with_every_label(p) for p in making.proteins(40)]
RECEPTORS = [making.receptor(number) for number in range(20)]


@pytest.fixture
def arguments(tmp_path):
    files = {
        "train.fasta": making.fasta(MADE[:25] + RECEPTORS),
        "topology.tsv": making.topology_table(RECEPTORS),
        "valid.fasta": making.fasta(MADE[25:]),
        "labels.tsv": making.every_label_table(MADE),
        "recipe.toml": making.NETWORK_RECIPE,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    inputs = (tmp_path / "train.fasta", tmp_path / "labels.tsv", tmp_path / "topology.tsv")
    options = ("--validation", tmp_path / "valid.fasta", "--recipe", tmp_path / "recipe.toml")
    return "train", *inputs, *options, "-o", tmp_path / "model"


def test_a_network_trains_resumes_and_is_evaluated(job, torch, arguments, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("rsa_spark.spark.runner._FIRST_CHECKPOINT_SECONDS", 0)
        patch.setattr("rsa_spark.spark.runner.SparkRunner._fit_trees", lambda *_: 1 / 0)
        assert "100% of the stage network" in job(*arguments, code=1).err
    assert "of the stage network" not in job(*arguments).err
    model = load_model(str(tmp_path / "model"))
    assert 0 < model.summary["proteins_held_out"] < 15
    rows = rsa_spark.predict(MADE[0].sequence, tmp_path / "model")
    assert rows.loc[:, :"p_signal"].notna().all(axis=None)

    new = [making.with_every_label(p) for p in making.proteins(8, start=100)]
    (tmp_path / "new.fasta").write_text(making.fasta([*new, making.receptor(100)]))
    (tmp_path / "sides.tsv").write_text(making.topology_table([making.receptor(100)]))
    (tmp_path / "new.tsv").write_text(making.every_label_table(new))
    inputs = (tmp_path / "new.fasta", tmp_path / "new.tsv", tmp_path / "sides.tsv")
    job("evaluate", *inputs, "-o", tmp_path / "report", "--model", tmp_path / "model")
    metrics = json.loads((tmp_path / "report" / "metrics.json").read_text())
    assert metrics["secondary_structure"]["q8"] > 0.8
    assert metrics["disorder"]["auc"] > 0.9
    assert metrics["torsions"]["phi"]["mae"] < 20
    assert metrics["topology"]["helices"]["recall"] == 1


def test_without_pytorch_the_job_says_so_at_once(command, arguments, tmp_path, monkeypatch):
    monkeypatch.setattr("rsa_spark.learners.network.find_spec", lambda name: None)
    assert "pip install torch" in command(*arguments, code=2).err
    assert not (tmp_path / "model").exists()
