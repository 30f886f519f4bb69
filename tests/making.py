"""Made-up proteins, whose labels follow from their sequences, and tools' files for them."""

from dataclasses import replace

import numpy as np

from rsa_spark.datasets.proteins import protein_part
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.features import NO_ENCODER
from rsa_spark.features.amino_acids import PROPERTIES
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.model.recipe import Recipe, load_recipe
from rsa_spark.protein import (
    AMINO_ACIDS,
    ASA,
    DISORDER,
    DISORDERED,
    PHI,
    PROFILE,
    PSI,
    SS8,
    SS8_STATES,
    STRUCTURE,
    TOPOLOGY,
    TOPOLOGY_STATES,
    Protein,
    Track,
    residue_codes,
)
from rsa_spark.storage import locate
from rsa_spark.training.runner import Runner
from rsa_spark.training.trainer import Trainer
from rsa_spark.training.training_set import Shard, TrainingProtein, TrainingSet

TIEN = load_scale("tien-theoretical")
SOURCES = {STRUCTURE: "psipred", DISORDER: "disopred2"}

SMALL_RECIPE = """
folds = 1
[[stages]]
name = "only"
features = [{ block = "properties", window = 3 }, { block = "termini" }]
learner = { kind = "trees", trees = 20, depth = 3, learning_rate = 0.3 }
[uncertainty]
kind = "learned"
learner = { kind = "trees", trees = 5, depth = 2, learning_rate = 0.3, loss = "squared" }
"""

NETWORK_RECIPE = """
folds = 2
held_out = 0.4
impute_disorder = true
[[stages]]
name = "network"
outputs = ["rsa", "rsa_error", "ss8", "phi", "psi", "disorder", "z_score", "topology"]
features = [{ block = "properties" }, { block = "residue" }]
learner = { kind = "network", hidden = 32, channels = 8, top = 32, batch = 256, learning_rate = 0.01 }
[[stages]]
name = "trees"
fit_on = "validation"
corrects = "network"
features = [{ block = "stage", of = "network" }, { block = "stage", of = "network", output = "disorder" }]
learner = { kind = "trees", trees = 5, depth = 2 }
[uncertainty]
kind = "learned"
learner = { kind = "trees", trees = 15, depth = 2, learning_rate = 0.3, loss = "squared", column_share = 1 }
"""  # noqa: E501


def sequence(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


def protein(number, length=None, floor=0.3, **details):
    random = np.random.default_rng(number)
    letters = sequence(length or int(random.integers(40, 90)), number)
    codes, size = residue_codes(letters), len(letters)
    oiliness = PROPERTIES[codes, 0]
    rsa = floor - 0.12 * oiliness - 0.05 * np.roll(oiliness, 1) + random.normal(0, 0.06, size)
    scores = np.round(2 * oiliness[:, None] * PROPERTIES[:20, 0] + random.normal(-1, 1, (size, 20)))
    tracks = {
        ASA: (np.round(np.clip(rsa, 0, 1) * TIEN.maximum(codes))[:, None], "labels"),
        PROFILE: (np.column_stack([scores + 0.0, random.random(size).round(2)]), "pssm"),
        STRUCTURE: (random.dirichlet([1, 1, 1], size).round(3), "psipred"),
        DISORDER: (random.random((size, 1)).round(3), "disopred2"),
    }
    made = {name: Track(values.astype(np.float32), by) for name, (values, by) in tracks.items()}
    return Protein(f"p{number}", letters, **details).with_tracks_and_labels(made)


def proteins(count, start=0, **details):
    return [protein(number, **details) for number in range(start, start + count)]


def with_every_label(p, tail=20):
    """Oily residues are in a helix and the rest in a strand. A disordered tail is added."""
    tail_letters = "".join(np.random.default_rng(len(p)).choice(list("SPEG"), tail))
    is_oily = PROPERTIES[p.codes, 0] > 0
    folded = {
        ASA: p.asa,
        SS8: np.where(is_oily, SS8_STATES.index("H"), SS8_STATES.index("E")),
        PHI: np.where(is_oily, -60, -120),
        PSI: np.where(is_oily, -45, np.resize([175, -175], len(p))),
    }
    values = {name: np.r_[known, np.full(tail, np.nan)] for name, known in folded.items()}
    values[DISORDERED] = np.r_[np.zeros(len(p)), np.ones(tail)]
    made = {name: Track(v.astype(np.float32)[:, None], "labels") for name, v in values.items()}
    return replace(p, sequence=p.sequence + tail_letters, tracks={}, labels=made)


def receptor(number, anchor=18):
    """Labelled with its topology alone: acidic outside, an oily helix, and a basic tail inside."""
    random = np.random.default_rng(number)
    parts = {"O": ("DN", 15), "M": ("W", anchor), "I": ("KR", 12)}
    letters = "".join("".join(random.choice(list(pool), size)) for pool, size in parts.values())
    states = [[TOPOLOGY_STATES.index(s)] for s, (_, size) in parts.items() for _ in range(size)]
    return Protein(f"r{number}", letters, labels={TOPOLOGY: Track(np.float32(states), "labels")})


def topology_table(made):
    rows = (
        f"{p.id}\t{index + 1}\t{p.sequence[index]}\t{TOPOLOGY_STATES[int(state)]}\n"
        for p in made
        for index, state in enumerate(p.label(TOPOLOGY))
    )
    return "id\tposition\tresidue\ttopology\n" + "".join(rows)


def every_label_table(made):
    def cells(p, index):
        asa, state, *rest = (p.label(name)[index] for name in (ASA, SS8, PHI, PSI, DISORDERED))
        numbers = ["" if np.isnan(value) else f"{value:g}" for value in (asa, *rest)]
        letter = "" if np.isnan(state) else SS8_STATES[int(state)]
        return "\t".join([p.id, str(index + 1), p.sequence[index], letter, *numbers]) + "\n"

    rows = (cells(p, index) for p in made for index in range(len(p)))
    return "id\tposition\tresidue\tss8\tasa\tphi\tpsi\tdisordered\n" + "".join(rows)


def fasta(made):
    return "".join(f">{p.id} made up\n{p.sequence}\n" for p in made)


def labels(made):
    rows = (
        f"{p.id}\t{index + 1}\t{letter}\t{asa:g}\n"
        for p in made
        for index, (letter, asa) in enumerate(zip(p.sequence, p.asa, strict=True))
    )
    return "id\tposition\tresidue\tasa\n" + "".join(rows)


def pssm(p, width=4, short=False):
    header = "".join(letter.rjust(width) for letter in AMINO_ACIDS * (1 if short else 2))
    rows = [
        f"{index + 1:5} {letter}  "
        + "".join(f"{int(score):{width}}" for score in row[:20])
        + ("" if short else "   5" * 20 + f"  {row[20]:.2f} 0.10")
        for index, (letter, row) in enumerate(
            zip(p.sequence, p.tracks[PROFILE].values, strict=True)
        )
    ]
    title = "\nLast position-specific scoring matrix computed\n"
    footer = "\n\n                      K         Lambda\nPSI Gapped           0.0410     0.2670\n"
    return title + f"         {header}\n" + "\n".join(rows) + footer


def ss2(p, program="PSIPRED V4.0"):
    rows = (
        f"{index + 1:4} {letter} {'CHE'[row.argmax()]}   {row[0]:.3f}  {row[1]:.3f}  {row[2]:.3f}\n"
        for index, (letter, row) in enumerate(
            zip(p.sequence, p.tracks[STRUCTURE].values, strict=True)
        )
    )
    return f"# PSIPRED VFORMAT ({program})\n\n" + "".join(rows)


def diso(p, version=2):
    rows = (
        f"{index + 1:5} {letter} . " + (f"{x:7.3f} {x:7.3f}\n" if version == 2 else f"{x:.2f}\n")
        for index, (letter, (x,)) in enumerate(
            zip(p.sequence, p.tracks[DISORDER].values, strict=True)
        )
    )
    return f"         ----- DISOPRED version {version} -----\n\n" + "".join(rows)


def hhm(p):
    """Each state emits only its own residue."""
    order = "ACDEFGHIKLMNPQRSTVWY"
    states = (
        f"{letter} {index + 1}\t"
        + "\t".join("0" if column == letter else "*" for column in order)
        + f"\t{index + 1}\n       0\t*\t*\t*\t*\t*\t*\t1000\t0\t0\n\n"
        for index, letter in enumerate(p.sequence)
    )
    head = (
        f"HHsearch 1.5\nLENG  {len(p)} match states\n#\nHMM    {' '.join(order)}\n  M->M\n  0 *\n"
    )
    return head + "".join(states) + "//\n"


def a3m(p):
    return f">101\n{p.sequence}\n>hit\n--{p.sequence[2:9]}aa{p.sequence[9:-1]}W\n"


TOOLS = {"pssm": pssm, "ss2": ss2, "diso": diso}


def write_inputs(folder, made, tools=(), labelled=True):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "made.fasta").write_text(fasta(made))
    if labelled:
        (folder / "labels.tsv").write_text(labels(made))
    for tool in tools:
        (folder / tool).mkdir(exist_ok=True)
        for p in made:
            (folder / tool / f"{p.id}.{tool}").write_text(TOOLS[tool](p))
    return folder


def training_set(folder, made, encoder=NO_ENCODER):
    store = EmbeddingStore(locate(folder / "embeddings"), encoder)
    shards = [Shard(locate(folder / f"shard{number}")) for number in range(3)]
    for number, shard in enumerate(shards):
        shard.proteins.write(protein_part(made[number::3]))
    indexed = [TrainingProtein.of(p, index % 3) for index, p in enumerate(made)]
    return TrainingSet(shards, (), SOURCES, store).only(indexed)


def trained(folder, recipe, made):
    encoder = encoder_for(recipe.encoders).fetched()
    return Trainer(recipe, TIEN, training_set(folder, made, encoder), Runner()).model()


def shrunk(name):
    """A shipped recipe with fewer trees, and the smallest encoder."""
    settings = load_recipe(name).model_dump()
    for stage in (*settings["stages"], settings["uncertainty"]):
        if "trees" in stage.get("learner", {}):
            stage["learner"] |= {"trees": 15, "learning_rate": 0.3, "min_child_weight": 5}
        if stage.get("learner", {}).get("kind") == "network":
            stage["learner"] |= {"hidden": 32, "channels": 8, "top": 16, "batch": 256, "members": 1}
        elif "hidden" in stage.get("learner", {}):
            stage["learner"] |= {"hidden": (16,)}
        for block in stage.get("features") or ():
            if block["block"] == "esm":
                block |= {"encoder": "8M", "layers": (6,), "attention": (6,)}
                del block["sha256"]
    return Recipe.model_validate({**settings, "folds": min(settings["folds"], 2)})
