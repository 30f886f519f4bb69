"""Jobs whose outputs are frozen in tests/golden. To freeze them again: python -m tests.freezing

Do that only when a change to the results is meant, and the changelog says so.
"""

import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import rsa_spark
from rsa_spark.cli import main
from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.features import Batch
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.model.saving import load_model
from rsa_spark.protein import Protein
from tests import making
from tests.making_structures import helix, pdb, seqres

FOLDER = Path(__file__).parent / "golden"
LANGUAGE_MODELS = ("light", "standard", "accurate")
# Human ubiquitin, then the disordered start of p53 (UniProt, CC BY 4.0).
SEQUENCE = (
    "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
    "MEEPQSDPSVEPPLSQETFSDLWKLLPENNVLSPLPSQAM"
)
RECIPE = """
[[stages]]
name = "only"
features = [
    { block = "properties", window = 3 }, { block = "neighbourhood" }, { block = "termini" },
    { block = "conservation", window = 3 }, { block = "secondary_structure" },
]
learner = { kind = "linear" }
"""


def write_inputs(folder):
    """Files that match their proteins in each of the ways that the manual lists."""
    made = [making.protein(number, 14) for number in range(9)]
    made[1] = replace(made[1], id="sp|P12345|ONE_HUMAN")
    making.write_inputs(folder, made[2:], ["pssm", "ss2", "diso"])
    same_sequence = replace(made[2], id="same_as_p2")
    records = making.fasta([*made[:2], same_sequence, made[0]])
    files = {
        "other.fasta": f"{records}>stop\nMK*V\n>1abc_B\nMKWLAAEE\n",
        "P12345.pssm": making.pssm(made[1]),
        "P12345.ss2": making.ss2(made[1]),
        "by_sequence.hhm": making.hhm(made[0]),
        "by_sequence.ss2": making.ss2(made[0]),
        "unmatched.ss2": making.ss2(making.protein(99, 14)),
        "pssm/p8.pssm": making.pssm(made[8])[:400],
        "1abc.pdb": seqres("MKWLAAEE", "B")
        + pdb(helix("GSSG"), helix("MKWLAAEE", "B", shift=(30, 0, 0), missing=[0])),
        "chains.tsv": "id,family,context\np3,F1,entry\np4,F1,alone\nnobody,F2,alone\n",
        "notes.txt": "Nothing to read.",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def job_outputs(run, folder):
    """Each job's result as text, by the name of its golden file."""
    inputs = write_inputs(folder / "in")
    (folder / "recipe.toml").write_text(RECIPE)
    common = ("--max-rejects", 1, "-o")
    run("ingest", inputs, *common, folder / "ingest")
    run("ingest", inputs / "ss2", inputs / "1abc.pdb", *common, folder / "ingest-no-fasta")
    run("features", inputs, "--recipe", folder / "recipe.toml", *common, folder / "features")
    run("score", inputs, "--model", "predrsa", *common, folder / "predrsa")
    model = FOLDER.parent / "stored" / "1" / "model"
    run("evaluate", inputs, "--model", model, *common, folder / "evaluate")
    outputs = {
        f"{name}.json": {"rows": _rows(pd.read_parquet(folder / name))}
        for name in ("ingest", "ingest-no-fasta", "features", "predrsa")
    }
    outputs["evaluate.json"] = json.loads((folder / "evaluate" / "metrics.json").read_text())
    for name, output in outputs.items():
        result = folder / name.removesuffix(".json")
        manifest = json.loads((result / "_manifest.json").read_text())
        output |= {key: manifest[key] for key in ("counts", "tracks", "notes")}
        output["inputs"] = manifest["identity"]["inputs"]
        output |= {f: (result / f).read_text() for f in ("_rejects.tsv", "_skipped.tsv")}
    return {n: json.dumps(o, sort_keys=True).replace(str(folder), "") for n, o in outputs.items()}


def prediction(model):
    return json.dumps(_rows(rsa_spark.predict(SEQUENCE, model)), sort_keys=True)


def language_model_outputs(name):
    """Every column: from the encoder, on a protein that is cut into pieces, and from no encoder."""
    with (FOLDER.parent.parent / "examples" / "proteins.fasta").open() as lines:
        long = "".join(record.sequence for record in read_fasta(lines))
    assert len(long) > MAX_PIECE
    model, protein = load_model(name), Protein("made", SEQUENCE)
    (block,) = model.recipe.esm_blocks
    embedding = np.random.default_rng(0).normal(size=(len(protein), block.spec.width))
    outputs = model.outputs(Batch([protein], known={block.key: [embedding.astype(np.float16)]}))
    columns = model.table_columns(outputs, [protein], model.scale)
    frozen = {
        "encoded": _rows(rsa_spark.predict(long, name)[::7]),
        "stages": {
            name: values.astype(float).round(4).tolist() for name, values in columns.items()
        },
    }
    return json.dumps(frozen, sort_keys=True)


def _rows(frame):
    order = [name for name in ("proteome", "protein_id", "position") if name in frame]
    frame = frame.astype(dict.fromkeys(order[:2], str)).sort_values(order)
    columns = json.loads(frame.to_json(orient="columns", double_precision=4))
    return {name: list(values.values()) for name, values in columns.items()}


def _run(*arguments):
    with suppress(SystemExit):
        main([str(argument) for argument in arguments])


if __name__ == "__main__":
    from rsa_spark.spark.session import spark_session

    with tempfile.TemporaryDirectory() as scratch, spark_session("golden"):
        frozen = job_outputs(_run, Path(scratch))
    frozen["fast.json"] = prediction("fast")
    frozen |= {f"{model}.json": language_model_outputs(model) for model in LANGUAGE_MODELS}
    for file_name, text in frozen.items():
        (FOLDER / file_name).write_text(f"{text}\n")
