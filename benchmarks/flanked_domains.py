"""A domain between disordered regions beside the same domain alone.

    flanked_domains.py VALIDATION_FOLDER MODEL...

It takes 30 isolated chains of 70 to 200 residues, and puts up to 100 of DisProt's disordered
residues on each side. The chain's measured RSA is the truth for both.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rsa_spark
from rsa_spark.accuracy import accuracy
from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.protein import residue_codes, stable_random
from rsa_spark.scales import published_scale
from scripts.flank_domains import disordered_regions, read_sequences

DOMAINS = 30


def main(folder: str, *models: str) -> None:
    """Print each model's PCC, mean RSA and coverage over the domains, alone and with flanks."""
    sequences = read_sequences(Path(folder, "sequences.fasta.gz"))
    labels = pd.read_csv(Path(folder, "labels.tsv.gz"), sep="\t", dtype={"ss8": str})
    regions = [
        region[:100] for region in disordered_regions(sequences, labels) if len(region) >= 60
    ]
    flanks = np.resize(sorted(regions, key=stable_random), (DOMAINS, 2))
    areas = dict(list(labels.dropna(subset="asa").groupby("id")))
    folded = [
        name
        for name, rows in areas.items()
        if 70 <= len(sequences[name]) <= 200 and len(rows) >= 0.9 * len(sequences[name])
    ]
    chosen = sorted(folded, key=stable_random)[:DOMAINS]
    rows = pd.concat(areas[name] for name in chosen)
    codes = residue_codes("".join(rows["residue"]))
    observed = published_scale(DEFAULT_SCALE).rsa(rows["asa"].to_numpy(), codes)
    print(f"observed: mean RSA {observed.mean():.3f}")
    for model in models:
        for label, sides in {"alone": [("", "")] * DOMAINS, "flanked": flanks}.items():
            frames = []
            for name, (left, right) in zip(chosen, sides, strict=True):
                frame = rsa_spark.predict(f"{left}{sequences[name]}{right}", model)
                frames.append(frame.iloc[areas[name]["position"] - 1 + len(left)])
            rsa, low, high = pd.concat(frames)[["rsa", "rsa_low", "rsa_high"]].to_numpy().T
            covered = np.mean((low <= observed) & (observed <= high))
            print(
                f"{model}, {label}: PCC {accuracy(observed, rsa)['pcc']:.3f}, mean RSA "
                f"{rsa.mean():.3f}, intervals cover {covered:.0%}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
