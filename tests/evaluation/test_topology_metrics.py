import gzip

import pandas as pd
import pytest
from Bio import SeqIO

from rsa_spark.evaluation.topology_metrics import topology_metrics

HELIX = "I" * 10 + "M" * 20 + "O" * 10


def measured(*pairs):
    """Each pair is a protein's true letters, with ? for no label, and its predicted ones."""
    rows = [
        {"position": n, "observed_topology": None if true == "?" else true, "topology": predicted}
        for pair in pairs
        for n, (true, predicted) in enumerate(zip(*pair, strict=True), 1)
    ]
    return topology_metrics(pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("predicted", "right"),
    [
        (HELIX, 1),
        ("I" * 15 + "M" * 20 + "O" * 5, 1),
        ("I" * 16 + "M" * 14 + "O" * 10, 0),
        ("I" * 10 + "M" * 26 + "O" * 4, 0),
    ],
)
def test_both_ends_must_be_within_five_residues(predicted, right):
    assert measured((HELIX, predicted))["helices"] == {"n": 1, "recall": right, "precision": right}


def test_a_short_segment_must_share_half_and_an_unlabelled_one_is_not_judged():
    found = measured(("IIIIBBBBBBOOOO", "IIIIIIIBBBBBBO"), ("I" * 10 + "?" * 30, HELIX))
    assert found["strands"] == {"n": 1, "recall": 0, "precision": 0}
    assert found["helices"] == {"n": 0, "recall": None, "precision": None}


def test_signal_peptides_soluble_proteins_and_sides():
    found = measured(
        ("SSOO", "SSSO"),
        ("SSOO", "IIII"),
        ("IIII", "SSOO"),
        ("?III", "SSOO"),
        ("I" * 40, HELIX),
        (HELIX, HELIX[::-1]),
        (HELIX, HELIX),
        ("????", "MMMM"),
    )
    assert found["n_proteins"] == 7
    assert found["signal_peptides"] == {"n": 2, "found": 0.5, "false": 0.25}
    assert (found["soluble_given_a_helix"], found["side"]) == (0.2, 0.5)
    assert found["single_pass"]["n_residues"] == 40


def test_tmbeds_predictions_get_the_figures_that_another_implementation_gave(shared):
    folder = shared / "data" / "topology-test"
    with gzip.open(folder / "tmbed.fasta.gz", "rt") as text:
        predicted = pd.concat(
            pd.DataFrame({"id": r.id, "position": range(1, len(r) + 1), "topology": list(r.seq)})
            for r in SeqIO.parse(text, "fasta")
        )
    labels = pd.read_csv(folder / "labels.tsv.gz", sep="\t")
    rows = predicted.merge(labels.rename(columns={"topology": "observed_topology"}), how="left")
    found = topology_metrics(rows)
    figures = [
        *(found[kind][name] for kind in ("helices", "strands") for name in ("recall", "precision")),
        *(found["signal_peptides"][name] for name in ("found", "false")),
        *(found[name] for name in ("soluble_given_a_helix", "side")),
    ]
    assert figures == pytest.approx([0.887, 0.883, 0.956, 0.985, 0.981, 0.006, 0, 0.94], abs=5e-4)
