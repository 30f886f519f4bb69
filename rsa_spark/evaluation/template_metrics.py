"""What templates add, by the identity of each residue's best one."""

import pandas as pd

from rsa_spark.accuracy import accuracy
from rsa_spark.storage.manifest import Json

_BANDS = {"under 30%": 0.3, "30-60%": 0.6, "60-90%": 0.9, "over 90%": float("inf")}  # upper limits
_THREE_STATES = dict(zip("HGIEBTSC", "HHHEECCC", strict=True))


def template_metrics(residues: pd.DataFrame) -> list[Json]:
    """Return a row for each band of identity, and one for all residues, covered or not."""
    # A part in which no protein has a template was not assessed twice.
    alone = {f"alone_{name}": residues[name] for name in ("rsa", "ss3") if name in residues}
    rows = residues.fillna(alone)[residues["observed"].notna()]
    bands = pd.cut(rows["template_identity"], [0, *_BANDS.values()], right=False, labels=[*_BANDS])
    groups = [*rows.groupby(bands, observed=True), ("all residues", rows)]
    return [{"identity": name, **_beside_each_alone(group)} for name, group in groups if len(group)]


def _beside_each_alone(rows: pd.DataFrame) -> Json:
    observed, covered = rows["observed"], rows.dropna(subset="template_rsa")
    true_states = rows["observed_ss8"].dropna().map(_THREE_STATES)

    def q3(column: str) -> float | None:
        is_known = column in rows and len(true_states)
        return float((rows[column][true_states.index] == true_states).mean()) if is_known else None

    return {
        "n_residues": len(rows),
        **accuracy(observed, rows["rsa"]),
        "coverage": float(observed.between(rows["rsa_low"], rows["rsa_high"]).mean()),
        "q3": q3("ss3"),
        "model_alone": {**accuracy(observed, rows["alone_rsa"]), "q3": q3("alone_ss3")},
        "template_alone": accuracy(observed, rows["template_rsa"])
        if len(covered) == len(rows)
        else None,
    }
