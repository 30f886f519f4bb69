"""A network with every output, the trees over it, and the columns that they give."""

import json
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

import rsa_spark
from rsa_spark.datasets.rsa import rsa_rows, write_part
from rsa_spark.datasets.rsa_index import describe_proteins
from rsa_spark.datasets.rsa_reader import read_earlier_values
from rsa_spark.evaluation.assessment import assess
from rsa_spark.evaluation.metrics import measure
from rsa_spark.evaluation.report import render_report
from rsa_spark.features import Batch
from rsa_spark.model.recipe import parse_recipe
from rsa_spark.model.saving import load_model, model_files
from rsa_spark.model.scorer import Scorer
from rsa_spark.model.stage import design_matrix
from rsa_spark.protein import ASA, DISORDERED, Protein
from rsa_spark.storage import locate
from rsa_spark.targets import SS3_COLUMNS, SS8_COLUMNS
from rsa_spark.training.rows import StageRows
from rsa_spark.training.runner import Runner
from rsa_spark.training.splits import joined
from rsa_spark.training.trainer import Trainer
from tests import making
from tests.making import TIEN

RECIPE = parse_recipe(tomllib.loads(making.NETWORK_RECIPE), "network")
MADE = [making.with_every_label(p) for p in making.proteins(80)]
NEW = [making.with_every_label(p) for p in making.proteins(30, start=1000)]
RECEPTORS = [making.receptor(number) for number in range(30)]
ABOUT = {"model": "m", "model_fingerprint": "0", "scale": "tien-theoretical", "n_unscored": 0}


@pytest.fixture(scope="module")
def model(torch, tmp_path_factory):
    return making.trained(tmp_path_factory.mktemp("training"), RECIPE, MADE + RECEPTORS)


@pytest.fixture
def saved(model, tmp_path):
    for name, data in model_files(model).items():
        locate(tmp_path / "model" / name).write(data)
    return tmp_path / "model"


@pytest.fixture(scope="module")
def rows(model):
    return assess(model, NEW, TIEN)


@pytest.fixture
def network_rows(torch, tmp_path):
    training_set = making.training_set(tmp_path, MADE[:12])
    return StageRows(RECIPE, RECIPE.stages[0], TIEN, training_set, {p.key: {} for p in MADE})


def test_every_output_is_learned(rows):
    metrics = measure(rows)
    assert metrics["pcc"] > 0.75
    assert metrics["secondary_structure"]["q8"] > 0.9
    assert metrics["disorder"]["auc"] > 0.98
    # Half of the strands' psi is 175 and half -175, whose plain mean would be 0.
    assert max(angle["mae"] for angle in metrics["torsions"].values()) < 12


def test_topology_is_learned_and_a_membrane_helix_is_an_ordered_helix(model):
    rows = assess(model, [making.receptor(number, 22) for number in range(100, 105)], TIEN)
    metrics = json.loads(json.dumps(measure(rows), allow_nan=False))
    found = metrics["topology"]
    assert (found["helices"], found["side"]) == ({"n": 5, "recall": 1, "precision": 1}, 1)
    assert min(found["single_pass"]["helix"], found["single_pass"]["ordered"]) > 0.9
    assert "secondary_structure" not in metrics  # its states were imputed
    assert "Membrane helices found<b>1.000" in render_report(ABOUT | metrics, rows)


def test_disordered_residues_get_nmrs_exposure_and_a_wider_interval(rows):
    tails, folded = (rows[rows["observed_disorder"] == mark] for mark in (1, 0))
    assert tails["rsa"].mean() == pytest.approx(0.56, abs=0.05)
    assert (tails["ss3"] == "C").mean() > 0.9
    assert tails["confidence"].mean() < folded["confidence"].mean() - 0.05


def test_imputed_labels_are_never_evaluated(model, rows):
    assert rows.loc[rows["observed_disorder"] == 1, "observed"].isna().all()
    assert model.summary["residues"] == sum(len(p) - 20 for p in MADE)


def test_the_metrics_equal_scikit_learns(rows):
    metrics, states = measure(rows), rows.dropna(subset="observed_ss8")
    disorder = rows["observed_disorder"], rows["disorder"]
    assert metrics["disorder"]["mcc"] == theirs.matthews_corrcoef(disorder[0], disorder[1] >= 0.5)
    q8 = theirs.accuracy_score(states["observed_ss8"], states["ss8"])
    assert metrics["secondary_structure"]["q8"] == pytest.approx(q8)
    apart = np.angle(np.exp(1j * np.radians(states["psi"] - states["observed_psi"])), deg=True)
    assert metrics["torsions"]["psi"]["mae"] == pytest.approx(np.abs(apart).mean(), abs=1e-3)


def test_disorder_labels_alone_give_metrics_and_a_report(model):
    marked = [replace(p, labels={DISORDERED: p.labels[DISORDERED]}) for p in NEW]
    rows = assess(model, marked, TIEN)
    metrics = json.loads(json.dumps(measure(rows), allow_nan=False))
    assert (metrics["pcc"], metrics["n_proteins"], metrics["n_residues"]) == (None, 30, 0)
    assert "secondary_structure" not in metrics
    assert f"{metrics['disorder']['auc']:.3f}" in render_report(ABOUT | metrics, rows)


def test_outputs_with_no_labels_are_left_out(torch, model, tmp_path):
    assert "z_score" not in model.recipe.final_stages
    areas_only = [replace(p, labels={ASA: p.labels[ASA]}) for p in MADE[:30]]
    plain = making.trained(tmp_path, RECIPE, areas_only)
    assert set(plain.recipe.final_stages) == {"rsa", "rsa_error"}


def test_the_tables_columns(saved):
    table = rsa_spark.predict({p.id: p.sequence for p in NEW}, saved)
    assert table.loc[:, :"p_signal"].notna().all(axis=None)
    for columns, state, letters in [(SS3_COLUMNS, "ss3", "HEC"), (SS8_COLUMNS, "ss8", "HGIEBTSC")]:
        probabilities = table[list(columns)].to_numpy()
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
        assert table[state].tolist() == [letters[index] for index in probabilities.argmax(axis=1)]
    helix = table["p_ss8_H"] + table["p_ss8_G"] + table["p_ss8_I"]
    np.testing.assert_allclose(table["p_helix"], helix, atol=1e-6)


def test_x_keeps_its_row_and_has_no_prediction(saved):
    table = rsa_spark.predict(NEW[0].sequence[:30] + "X" * 8 + NEW[0].sequence[30:], saved)
    predictions = table.loc[:, "rsa":"p_signal"].drop(columns=["model", "proteome"])
    is_x = table["residue"] == "X"
    assert is_x.sum() == 8
    assert predictions[is_x].isna().all(axis=None)
    assert predictions[~is_x].notna().all(axis=None)


def test_stored_values_serve_for_another_threshold_and_two_models_share_a_part(saved, tmp_path):
    before, after = (Scorer.load([str(saved)], "ahmad", threshold) for threshold in (0.25, 0.5))
    fast = Scorer.load(["fast"], "ahmad", 0.5)
    made = [Protein("gap", "MKXXV" + NEW[0].sequence), NEW[1]]
    made.append(Protein("receptor", RECEPTORS[0].sequence.replace("W" * 9, "WWWWXWWWW", 1)))
    both = before.score(made) + fast.score(made)
    write_part(both, rsa_rows(both, 0.25), "ahmad", locate(tmp_path / "part"))
    earlier = read_earlier_values(locate(tmp_path / "part").stat())
    stored = {protein["key"]: values for protein, values in earlier}
    for scorer in (after, fast):
        reused, fresh = scorer.without_fits().score(made, stored), scorer.score(made)
        pd.testing.assert_frame_equal(*(rsa_rows(s, 0.5).to_pandas() for s in (reused, fresh)))
        summaries = [
            describe_proteins(s, rsa_rows(s, 0.5), "part").to_pylist() for s in (reused, fresh)
        ]
        assert summaries[0] == summaries[1]
        assert summaries[0][2]["membrane_segments"] == (1 if scorer is after else None)


def test_it_predicts_without_pytorch(saved):
    code = (
        "import sys; sys.modules['torch'] = None; import rsa_spark;"
        "print(''.join(rsa_spark.predict(sys.argv[1], sys.argv[2]).ss8))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, NEW[0].sequence, saved])
    assert printed.decode().strip() == "".join(rsa_spark.predict(NEW[0].sequence, saved).ss8)


def test_an_edited_model_is_refused(saved):
    text = (saved / "model.json").read_text()
    (saved / "model.json").write_text(text.replace('"window": 1', '"window": 3', 1))
    with pytest.raises(rsa_spark.UserError, match="damaged"):
        load_model(str(saved))


def test_a_long_protein_is_predicted_in_pieces_with_no_seam(model):
    network, long = model.stages[0], Protein("long", making.sequence(2500))
    blocks = [block.columns(long) for block in network.stage.features]
    predict = network.stage.learner.load_outputs(network.fits[0].data, network.stage.targets)
    pieced = network.predict(Batch([long]), {})
    np.testing.assert_allclose(pieced["ss8"], predict(design_matrix([blocks]))["ss8"], atol=1e-5)


def test_pytorch_and_numpy_agree_and_no_protein_reads_its_neighbour(torch, network_rows):
    from rsa_spark.learners.network_training import TORCH, NetworkTraining

    network, targets = network_rows.stage.learner, network_rows.targets
    training = NetworkTraining(network, network_rows, seed=0)
    each = [design_matrix([chain.blocks]) for chain in network_rows.chains()]
    matrix = torch.from_numpy(np.concatenate(each))
    features, lengths = (matrix[:, :-1] - training.mean) / training.spread, list(map(len, each))
    raw = network.forward(training.weights, features, matrix[:, -1:], lengths, targets, TORCH)
    predict = network.load_outputs(training.fit(), targets)
    alone = np.concatenate([predict(protein)["phi"] for protein in each])
    np.testing.assert_allclose(raw["phi"].detach(), alone, atol=2e-4)


def test_training_that_is_stopped_and_resumed_ends_the_same(network_rows):
    from rsa_spark.learners.network_training import NetworkTraining

    network = network_rows.stage.learner
    stopped = NetworkTraining(network, network_rows, seed=1)
    stopped.run(seconds=0)
    assert 0 < stopped.steps_done < stopped.steps
    resumed = NetworkTraining(network, network_rows, 1, stopped.checkpoint())
    resumed.run()
    assert resumed.fit() == network.fit(network_rows, seed=1)


def test_named_validation_proteins_and_their_relatives_never_reach_the_network(tmp_path):
    made = [replace(p, family=str(number // 2)) for number, p in enumerate(MADE[:40])]
    whole = making.training_set(tmp_path, made)
    named = {p.key for p in made[:20:2]}
    marked = whole.only(replace(p, in_validation=p.key in named) for p in whole.proteins)
    splits = Trainer(RECIPE, TIEN, marked, Runner()).splits
    assert {p.key for p in joined(splits.training)} == {p.key for p in made[20:]}
    held = [*joined(splits.validation), *splits.calibration]
    assert sorted(p.key for p in held) == sorted(p.key for p in made[:20])
