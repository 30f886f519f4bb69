"""Runs that build on an earlier table."""

from dataclasses import replace

import pytest

from tests import making
from tests.tables import assert_same, manifest, predicted, rsa_table, side_file

MADE = making.proteins(20)
FAST = ("--model", "fast")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "made.fasta").write_text(making.fasta(MADE))
    return tmp_path / "in"


def test_a_protein_with_no_known_residue_is_copied_beside_others(job, folder, tmp_path):
    proteins = [replace(MADE[0], sequence="X" * 20), *MADE[1:]]
    (folder / "made.fasta").write_text(making.fasta(proteins))
    job("score", folder, "-o", tmp_path / "old", *FAST)
    job("score", folder, "-o", tmp_path / "out", *FAST, "--previous", tmp_path / "old")
    assert_same(rsa_table(tmp_path / "out"), rsa_table(tmp_path / "old"))
    assert manifest(tmp_path / "out")["counts"]["proteins"] == len(proteins)


def test_values_are_copied_by_content_and_equal_a_full_runs(job, folder, tmp_path):
    old, out = tmp_path / "old", tmp_path / "out"
    job("score", folder, "-o", old, *FAST)
    edited = [replace(MADE[0], sequence="MKVXA" * 9), replace(MADE[1], id="renamed"), *MADE[10:]]
    (folder / "made.fasta").write_text(making.fasta(edited))
    said = job("score", folder, "-o", out, *FAST, "--previous", old, "--threshold", 0.4).out
    assert_same(rsa_table(out), predicted(edited, threshold=0.4))
    assert f"Copied 11 proteins from {old}.\nmade: 1 added, 9 removed, 1 changed, 10 unch" in said
    changes = side_file(out, "_changes.tsv").groupby("change")["protein_id"].agg(list).to_dict()
    removed = [p.id for p in MADE[1:10]]
    assert changes == {"added": ["renamed"], "changed": ["p0"], "removed": removed}
    assert manifest(out)["previous"] == str(old)

    # The day's file may have a new name.
    (folder / "made.fasta").rename(folder / "today.fasta")
    options = ("--previous", old, "--scale", "miller", "--overwrite")
    said = job("score", folder, "-o", out, *FAST, *options).out
    assert "because it has another scale.\ntoday: 1 added, 9 removed, 1 changed, 10 unch" in said
    assert manifest(out)["notes"] == {}
    assert "may not be" in job("score", folder, "-o", out, *FAST, "--previous", out, code=2).err


def test_a_nightly_run_starts_from_nothing_and_stops_at_a_large_loss(job, folder, tmp_path):
    def night(date, *options, code=0):
        out = tmp_path / "rsa" / date
        return job(
            "score", folder, "-o", out, *FAST, "--previous-latest", out.parent, *options, code=code
        )

    (folder / "other.fasta").write_text(making.fasta(MADE[:10]))
    first = night("2027-01-01").out
    assert "no previous table" in first
    assert "made: 20 added, 0 removed, 0 changed, 0 unchanged.\nother: 10 added" in first
    (folder / "other.fasta").write_text(making.fasta(MADE[:7]))
    assert "other: 3 of 10" in night("2027-01-02", code=2).err
    assert not (tmp_path / "rsa" / "2027-01-02").exists()
    assert "Copied 27 proteins" in night("2027-01-03", "--max-removed", 0.3).out
    assert manifest(tmp_path / "rsa" / "2027-01-03")["previous"].endswith("2027-01-01")


def test_a_comparison_is_part_of_the_run_and_may_be_with_shards(job, folder, tmp_path):
    for number in range(2):
        (tmp_path / "made.fasta").write_text(making.fasta(MADE[number::2]))
        job("score", tmp_path / "made.fasta", "-o", tmp_path / "shards" / str(number), *FAST)
    score = ("score", folder, "-o", tmp_path / "out", *FAST)
    job(*score)
    previous = ("--previous", tmp_path / "shards")
    assert "differs in its previous" in job(*score, *previous, code=2).err
    assert "Copied 20 proteins" in job(*score, *previous, "--overwrite").out
    assert "nothing to do" in job(*score, *previous).out


def test_a_misspelt_folder_of_earlier_tables_is_refused(job, folder, tmp_path):
    options = ("-o", tmp_path / "rsa" / "today", "--previous-latest", tmp_path / "ras", *FAST)
    assert "no such folder" in job("score", folder, *options, code=2).err
