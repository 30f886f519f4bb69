"""Copies the main metrics of RESULTS/TEST_SET/MODEL/metrics.json into the file OUTPUT."""

import json
import sys
from pathlib import Path
from typing import Any


def flattened(metrics: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return nested metrics under names such as topology_helices_recall."""
    flat = {}
    for name, value in metrics.items():
        is_nested = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}_{name}") if is_nested else {f"{prefix}_{name}": value}
    return flat


def main_metrics(metrics: dict[str, Any]) -> dict[str, float]:
    """Return the main metrics of the outputs that the model predicts and the test set labels."""
    states, disorder = metrics.get("secondary_structure", {}), metrics.get("disorder", {})
    two_state = {row["threshold"]: row["accuracy"] for row in metrics.get("two_state", ())}
    found = {
        "pcc": metrics["pcc"],
        "mae": metrics["mae"],
        "exposed_accuracy": two_state.get(0.25),
        "coverage": metrics.get("interval", {}).get("coverage"),
        **{f"ece_{row['threshold']}": row["ece"] for row in metrics.get("p_exposed", ())},
        **{name: states.get(name) for name in ("q3", "q8")},
        **{f"{name}_mae": row["mae"] for name, row in metrics.get("torsions", {}).items()},
        **{
            f"disorder_{name}": disorder.get(name)
            for name in ("auc", "mcc", "ece", "found", "false")
        },
        **{name: disorder.get(name) for name in ("z_score_spearman", "mean_rsa_of_disordered")},
        **flattened(metrics.get("topology", {}), "topology"),
    }
    return {name: value for name, value in found.items() if value is not None}


def main(results: Path, output: Path) -> None:
    """Merge every result into the JSON file. A retrained model's earlier results are dropped."""
    collected = json.loads(output.read_text()) if output.exists() else {}
    for file in sorted(results.glob("*/*/metrics.json")):
        metrics = json.loads(file.read_text())
        model, fingerprint = metrics["model"], metrics["model_fingerprint"]
        if collected.get(model, {}).get("model_fingerprint") != fingerprint:
            collected[model] = {"model_fingerprint": fingerprint, "test_sets": {}}
        collected[model]["test_sets"][file.parent.parent.name] = main_metrics(metrics)
    output.write_text(json.dumps(collected, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
