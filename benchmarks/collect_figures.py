"""Copies the headline figures of RESULTS/TEST_SET/MODEL/metrics.json into the file FIGURES."""

import json
import sys
from pathlib import Path


def main(results: Path, figures: Path) -> None:
    collected = json.loads(figures.read_text()) if figures.exists() else {}
    for file in sorted(results.glob("*/*/metrics.json")):
        metrics = json.loads(file.read_text())
        collected[metrics["model"]] = {
            "model_fingerprint": metrics["model_fingerprint"],
            "test_set": file.parent.parent.name,
            **{name: round(metrics[name], 4) for name in ("pcc", "mae")},
        }
    figures.write_text(json.dumps(collected, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
