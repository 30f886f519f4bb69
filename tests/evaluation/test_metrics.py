import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as theirs

from rsa_spark.evaluation.assessment import assess, join_assessments
from rsa_spark.evaluation.metrics import measure
from rsa_spark.evaluation.report import render_report
from tests import making

ABOUT = {"model": "m", "model_fingerprint": "0", "scale": "tien-theoretical", "n_unscored": 0}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    return making.trained(folder, making.shrunk("fast"), making.proteins(30))


@pytest.fixture(scope="module")
def rows(model):
    return assess(model, making.proteins(40, start=28), making.TIEN)


@pytest.fixture(scope="module")
def metrics(rows):
    return measure(rows)


def independent(rows):
    observed, predicted = rows["observed"].to_numpy(float), rows["rsa"].to_numpy(float)
    return {
        "pcc": stats.pearsonr(observed, predicted).statistic,
        "mae": theirs.mean_absolute_error(observed, predicted),
        "rmse": theirs.root_mean_squared_error(observed, predicted),
    }


def assert_holds(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-7)


def test_pooled_per_protein_and_by_amino_acid(rows, metrics):
    assert_holds(metrics, independent(rows) | {"n_proteins": 40, "n_residues": len(rows)})
    each = [independent(group) for _, group in rows.groupby("protein_id")]
    for found, expected in zip(metrics["proteins"], each, strict=True):
        assert_holds(found, expected)
    assert_holds(metrics["per_protein"], pd.DataFrame(each).mean().to_dict())
    for letter, group in rows.groupby("residue"):
        means = {"mean_observed": group["observed"].mean(), "mean_predicted": group["rsa"].mean()}
        assert_holds(metrics["by_amino_acid"][letter], independent(group) | means)


def test_two_state(rows, metrics):
    assert [round(100 * found["threshold"]) for found in metrics["two_state"]] == [*range(5, 55, 5)]
    for found in metrics["two_state"]:
        calls = rows["observed"] >= found["threshold"], rows["rsa"] >= found["threshold"]
        expected = {
            "accuracy": theirs.accuracy_score(*calls),
            "mcc": theirs.matthews_corrcoef(*calls),
        }
        assert_holds(found, expected)


def test_intervals_match_scipys_bootstrap_over_proteins(rows, metrics):
    each = [group[["observed", "rsa"]].to_numpy(float) for _, group in rows.groupby("protein_id")]

    def pooled(drawn):
        observed, predicted = np.concatenate([each[index] for index in drawn]).T
        return np.corrcoef(observed, predicted)[0, 1], np.abs(observed - predicted).mean()

    low, high = stats.bootstrap(
        [np.arange(40)], pooled, method="percentile", random_state=1
    ).confidence_interval
    for index, name in enumerate(("pcc", "mae")):
        slack = 0.07 * (high[index] - low[index])
        assert metrics["ci95"][name] == pytest.approx([low[index], high[index]], abs=slack)


def test_coverage_and_error_by_confidence(rows, metrics):
    covered = (rows["rsa_low"] <= rows["observed"]) & (rows["observed"] <= rows["rsa_high"])
    assert metrics["interval"]["coverage"] == pytest.approx(covered.mean())
    assert metrics["confidence"]["above"]
    for found in metrics["confidence"]["above"]:
        chosen = rows["confidence"] > found["confidence"]
        mae = theirs.mean_absolute_error(rows["observed"][chosen], rows["rsa"][chosen])
        assert_holds(
            found, {"share": chosen.mean(), "coverage": covered[chosen].mean(), "mae": mae}
        )


def test_importance_finds_what_the_labels_were_made_from(metrics):
    assert next(iter(metrics["importance"])) == "properties"
    assert abs(metrics["importance"]["composition"]) < 0.002


def test_parts_outside_the_sample_count_in_all_but_importance(model, rows, metrics):
    others = assess(model, making.proteins(5, start=70), making.TIEN, with_importance=False)
    joined = measure(join_assessments([others.to_parquet(), rows.to_parquet()]))
    assert joined["n_proteins"] == 45
    assert joined["importance"] == pytest.approx(metrics["importance"])


def test_training_sequences_are_marked_and_counted(rows, metrics):
    assert set(rows.loc[rows["seen"], "protein_id"]) == {"p28", "p29"}
    assert metrics["n_seen_in_training"] == 2


def test_the_report_is_self_contained_and_keeps_an_id_as_text(rows):
    odd = rows[rows["protein_id"] == "p30"].assign(protein_id="<script>$x_$</script>")
    page = render_report(ABOUT | measure(odd), odd)
    assert "&lt;script&gt;$x_$" in page
    assert "<script" not in page
    assert "http" not in re.sub(r'"data:[^"]*"', "", page)


def test_one_labelled_residue_has_no_correlation_and_still_a_report(rows):
    metrics = measure(rows[:1])
    assert metrics["pcc"] is None
    assert "n/a" in render_report(ABOUT | metrics, rows[:1])
