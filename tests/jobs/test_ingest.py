import gzip
import json
import os
from dataclasses import replace

import numpy as np
import pytest

from rsa_spark.protein import ASA, DISORDER, PROFILE, STRUCTURE
from rsa_spark.storage import locate
from tests import making
from tests.making_structures import helix, pdb, seqres
from tests.tables import protein_table, rejects, side_file

MADE = making.proteins(12)


def write(folder, files):
    for name, text in files.items():
        locate(folder / name).write(
            gzip.compress(text.encode()) if name.endswith(".gz") else text.encode()
        )
    return folder


def assert_same_track(found, made, name):
    np.testing.assert_array_equal(
        found.tracks_and_labels[name].values, made.tracks_and_labels[name].values
    )


def test_every_track_comes_back_and_a_table_is_an_input(job, tmp_path):
    folder = making.write_inputs(tmp_path / "in", MADE, making.TOOLS)
    job("ingest", folder, "-o", tmp_path / "first")
    chains = write(tmp_path, {"chains.csv": "id,family,context\np1,F,entry\n"}) / "chains.csv"
    job("ingest", tmp_path / "first", chains, folder / "made.fasta", "-o", tmp_path / "second")
    table = protein_table(tmp_path / "second")
    assert len(table) == len(MADE)
    for made in MADE:
        for name in (PROFILE, STRUCTURE, DISORDER, ASA):
            assert_same_track(table[made.id], made, name)
    assert (table["p1"].family, table["p1"].context, table["p2"].family) == ("F", "entry", None)
    assert "profiles" in job("score", tmp_path / "second", "-o", tmp_path / "rsa", code=2).err


def test_files_find_their_proteins(job, tmp_path):
    a, b, c, d, e, f, g, stranger = MADE[:8]
    a = replace(a, id="sp|P12345|NAME_HUMAN")
    earlier = replace(making.protein(99, len(d)), sequence=d.sequence)
    files = {
        "all.fasta": making.fasta([a, b, c, d, e, f, g, replace(b, id="twin")]),
        "deep/er/P12345.pssm.gz": making.pssm(a),
        "query_0.pssm": making.pssm(b),
        "p2.pssm": making.pssm(replace(c, sequence=c.sequence[:4] + "U" + c.sequence[5:])),
        "p3.pssm.2": making.pssm(earlier),
        "p3.pssm.10": making.pssm(d),
        "p3.a3m": making.a3m(d),
        "p4.hhm": making.hhm(e),
        "p4.a3m": making.a3m(e),
        "p5/out.ss2": making.ss2(f),
        "p6/out.ss2": making.ss2(g)[:-9],
        "p5.horiz": "# PSIPRED HFORMAT",
        "stranger.pssm": making.pssm(stranger),
        "notes.docx": "",
    }
    done = job("ingest", write(tmp_path / "in", files), "-o", tmp_path / "out")
    table, refused = protein_table(tmp_path / "out"), rejects(tmp_path / "out")
    for name, made in {a.id: a, "p1": b, "twin": b, "p3": d}.items():
        assert_same_track(table[name], made, PROFILE)
    assert table["p4"].tracks[PROFILE].source == "hhm"
    assert_same_track(table["p5"], f, STRUCTURE)
    assert set(refused) == {"p2", "p6"}
    assert "position 5 is U" in refused["p2"]
    skipped = side_file(tmp_path / "out", "_skipped.tsv")["source"].str.rpartition("/")[2]
    assert set(skipped) == {"p5.horiz", "stranger.pssm", "notes.docx"}
    assert "Skipped 3" in done.out


def test_tool_files_and_structures_bring_their_own_sequences(job, tmp_path):
    a, b = MADE[:2]
    files = {
        "p0.pssm": making.pssm(a),
        "p0.ss2": making.ss2(a),
        "p0.pdb": pdb(helix(a.sequence, missing=[0])),
        "p1.ss2": making.ss2(b),
        "p1.pdb": pdb(helix(b.sequence)),
        "labels.tsv": making.labels([b]),
        "pair.pdb": pdb(helix("MKVLAW"), helix("GEEDRS", "B", shift=(30, 0, 0))),
        "broken.pssm": "",
    }
    job("ingest", write(tmp_path / "in", files), "-o", tmp_path / "out")
    table = protein_table(tmp_path / "out")
    sequences = {"p0": a.sequence, "p1": b.sequence, "pair_A": "MKVLAW", "pair_B": "GEEDRS"}
    assert {name: p.sequence for name, p in table.items()} == sequences
    assert [table[name].labels[ASA].source for name in ("p0", "p1")] == ["structure", "labels"]
    assert np.flatnonzero(np.isnan(table["p0"].asa)).tolist() == [0]
    assert set(rejects(tmp_path / "out")) == {"broken"}


def test_one_bad_protein_among_files_of_one_each_stops_nothing(job, tmp_path):
    files = {f"{p.id}.fasta": making.fasta([p]) for p in MADE} | {"p3.ss2": "nonsense"}
    job("ingest", write(tmp_path / "in", files), "-o", tmp_path / "out")
    assert set(rejects(tmp_path / "out")) == {"p3"}


def test_unfinished_and_newer_tables_are_refused(job, tmp_path):
    table = tmp_path / "table"
    job("ingest", making.write_inputs(tmp_path / "in", MADE), "-o", table)
    recorded = json.loads((table / "_manifest.json").read_text())
    (table / "_manifest.json").write_text(json.dumps(recorded | {"format_version": 99}))
    assert (
        "protein table format version 99" in job("ingest", table, "-o", tmp_path / "a", code=2).err
    )
    (table / "_SUCCESS").unlink()
    assert "unfinished" in job("ingest", table, "-o", tmp_path / "a", code=2).err


@pytest.mark.slow
def test_twenty_thousand_proteins_with_one_in_a_hundred_damaged(job, tmp_path):
    made = [making.protein(number, 30) for number in range(20_000)]
    folder = making.write_inputs(tmp_path / "in", made, making.TOOLS, labelled=False)
    damages = [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data + data,
        lambda data: gzip.compress(data)[:-20],
        lambda data: b"\n".join(line for i, line in enumerate(data.split(b"\n")) if i != 9),
        lambda data: data.replace(b" 12 ", b" \xff\x00 "),
        lambda data: data[::-1],
    ]
    for count, p in enumerate(made[::100]):
        tool = list(making.TOOLS)[count % 3]
        file = folder / tool / f"{p.id}.{tool}"
        file.write_bytes(damages[count % len(damages)](file.read_bytes()))
    job("ingest", folder, "-o", tmp_path / "out")
    table, refused = protein_table(tmp_path / "out"), rejects(tmp_path / "out")
    assert set(refused) == {p.id for p in made[::100]}
    assert set(table) == {p.id for p in made} - set(refused)
    assert all(len(p.tracks) == 3 for p in table.values())


def test_the_summary_names_empty_files_and_counts_sparse_labels(job, tmp_path):
    a, b = MADE[:2]
    files = {
        os.fsdecode(b"caf\xe9.faa"): making.fasta([a, b]),
        "bin2.faa": "",
        "genome.fsa": ">p0\n" + "ACGTTGCA" * 5,
        "p0.pdb": seqres(a.sequence) + pdb(helix(a.sequence[:12])),
        "p1.pdb": pdb(helix("GSH" + b.sequence)),
    }
    done = job("ingest", write(tmp_path / "in", files), "-o", tmp_path / "out")
    assert f"Empty FASTA files: {tmp_path}/in/bin2.faa." in done.out
    assert "Less than half labelled: 1 protein." in done.out
    table = protein_table(tmp_path / "out")
    assert table["p0"].label("disordered").tolist() == [0] * 12 + [1] * (len(a) - 12)
    assert set(table["p1"].labels) == {
        "asa",
        "author_number",
        "polar_fraction",
        "ss8",
        "phi",
        "psi",
    }
    assert np.isfinite(table["p1"].asa).all()
    assert len(side_file(tmp_path / "out", "_skipped.tsv")) == 2


def test_a_named_file_that_matches_no_protein_stops_the_job(job, tmp_path):
    write(tmp_path, {"a.fasta": making.fasta(MADE[:2]), "other.pssm": making.pssm(MADE[5])})
    said = job("ingest", *sorted(tmp_path.iterdir()), "-o", tmp_path / "out", code=2).err
    assert "other.pssm: other matches no protein" in said
    assert not (tmp_path / "out").exists()
