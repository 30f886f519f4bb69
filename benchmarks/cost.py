"""Every model's cost beside RePROF's, and the picture of accuracy against cost."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.rivals.reprof import areas
from benchmarks.samples import FOLDER, human
from benchmarks.timing import CORES, Measurements, medians, rival_rate
from rsa_spark.accuracy import accuracy
from rsa_spark.analysis.catalogue import headline_metrics
from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import residue_codes

_RESIDUES = {
    "accurate": 8000,
    "standard": 15_000,
    "light": 30_000,
    "fast": 500_000,
    "predrsa": 200_000,
}


def accuracy_against_cost() -> Measurements:
    """Measure each model's residues a second on one core, with both busy, and draw cost.png."""
    samples = {name: human().thinned(residues) for name, residues in _RESIDUES.items()}

    def one_round() -> Measurements:
        ours = {name: rival_rate("model_alone", given, name) for name, given in samples.items()}
        both = {**ours, "RePROF": rival_rate("reprof", samples["standard"])}
        return {name: rate / len(CORES) for name, rate in both.items()}

    rates, reprof = medians(one_round), _reprof_accuracy(Path(os.environ["DATA"], "casp10"))
    shipped = {name: headline_metrics(name)[1] for name in samples}
    _draw(rates, {name: metrics["pcc"] for name, metrics in {**shipped, "RePROF": reprof}.items()})
    return {**rates, "reprof_pcc": reprof["pcc"], "reprof_mae": reprof["mae"]}


def _reprof_accuracy(folder: Path) -> Measurements:
    with (folder / "sequences.fasta").open() as lines, ThreadPoolExecutor(len(CORES)) as pool:
        sequences = {record.id: record.sequence for record in read_fasta(lines)}
        predicted = dict(zip(sequences, pool.map(areas, sequences.values()), strict=True))
    labels = pd.read_csv(folder / "labels.tsv", sep="\t")
    theirs = [predicted[row.id][row.position - 1] for row in labels.itertuples()]
    scale, codes = load_scale(DEFAULT_SCALE), residue_codes("".join(labels["residue"]))
    return accuracy(scale.rsa(labels["asa"].to_numpy(), codes), scale.rsa(theirs, codes))


def _draw(rates: Measurements, pccs: Measurements) -> None:
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, rate in rates.items():
        point, colour = (1e9 / rate / 3600, pccs[name]), "grey" if name == "RePROF" else "C0"
        apart = name == "predrsa"
        axes.plot(*point, "o", color=colour, markerfacecolor="white" if apart else colour)
        label = f"{name} (on profile200; PSI-BLAST not counted)" if apart else name
        axes.annotate(label, point, xytext=(6, -11), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlabel="Core-hours for a billion residues", ylabel="PCC on casp10")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(FOLDER / "cost.png", dpi=130)
