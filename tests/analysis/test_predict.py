import gzip
import io
import os
import subprocess
import sys

import pandas as pd
import pytest
from Bio import SeqIO

import rsa_spark
from tests import making
from tests.tables import assert_same, ordered, predicted

MADE = making.proteins(3)
FASTA = making.fasta(MADE)
FAST = ("--model", "fast")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "made.fasta.gz").write_bytes(gzip.compress(FASTA.encode()))
    return tmp_path / "made.fasta.gz"


def as_table(text):
    expected = predicted(MADE)
    return ordered(pd.read_csv(io.StringIO(text), sep="\t").astype(expected.dtypes))


def test_a_file_a_pasted_sequence_and_standard_input(command, file, monkeypatch):
    assert_same(as_table(command("predict", file, *FAST).out), predicted(MADE))
    first = predicted(MADE[:1])["rsa"].tolist()
    assert as_table(command("predict", MADE[0].sequence, *FAST).out)["rsa"].tolist() == first
    for text in (
        making.fasta(MADE[:1]),
        f"{MADE[0].sequence[:9]}\r\n{MADE[0].sequence[9:].lower()}\n",
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        assert as_table(command("predict", "-", *FAST).out)["rsa"].tolist() == first


@pytest.mark.parametrize(
    ("argument", "cause"),
    [("proteins.fasta", "no file"), ("proteome", "no file"), ("ACGT" * 9, "DNA"), ("MK*V", "stop")],
)
def test_a_wrong_argument_prints_no_rows(command, argument, cause):
    done = command("predict", argument, *FAST, code=2)
    assert (cause in done.err, done.out) == (True, "")


def test_one_bad_record_is_named_and_stops_no_other(command, tmp_path):
    (tmp_path / "made.fa").write_text(f">bad\nMK*V\n{FASTA}")
    done = command("predict", tmp_path / "made.fa", *FAST)
    assert "Rejected bad: there is a stop" in done.err
    assert_same(as_table(done.out), predicted(MADE))


def test_it_needs_no_java_and_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "a.fa").write_text(making.fasta(making.proteins(200)))
    command = ["rsa-spark", "predict", tmp_path / "a.fa", *FAST]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"JAVA_HOME": "none"}, **pipes) as process:
        assert process.stdout.readline().startswith(b"protein_id\tposition")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_python_takes_sequences_in_every_usual_form(file):
    records = list(SeqIO.parse(io.StringIO(FASTA), "fasta"))
    pairs = [(p.id, p.sequence) for p in MADE]
    frame = pd.DataFrame(pairs, columns=["protein_id", "sequence"])
    forms = (file, str(file), FASTA, pairs, frame, frame.set_index("protein_id")["sequence"])
    for form in (*forms, records, iter(records), SeqIO.to_dict(records)):
        rows = rsa_spark.predict(form, "fast")
        assert_same(ordered(rows.assign(proteome="made")), predicted(MADE))
    listed = rsa_spark.predict([p.sequence for p in MADE], "fast")
    assert listed["protein_id"].unique().tolist() == ["query1", "query2", "query3"]
    assert listed["rsa"].tolist() == predicted(MADE)["rsa"].tolist()
    assert rsa_spark.predict(records[1], "fast")["protein_id"][0] == "p1"


def test_python_can_skip_what_is_no_protein():
    sequences = {"good": "MKV", "bad": "MK*V", "none": None}
    with pytest.raises(rsa_spark.UserError, match="bad: there is a stop"):
        rsa_spark.predict(sequences, "fast")
    with pytest.warns(UserWarning, match="Skipped 2 proteins: bad, none"):
        rows = rsa_spark.predict(sequences, "fast", errors="skip")
    assert set(rows["protein_id"]) == {"good"}
    assert "stop" in rows.attrs["rejects"]["bad"]


def test_every_column_of_a_frame_can_be_changed():
    frame = rsa_spark.predict("MKTAYIAKQR", "fast")
    for column in frame.columns:
        frame.loc[0, column] = frame.loc[1, column]
    pd.testing.assert_series_equal(frame.loc[0], frame.loc[1], check_names=False)


def test_the_package_lists_its_functions():
    assert {"annotate", "plot", "predict", "read", "score"} <= set(dir(rsa_spark))


def test_ids_are_never_mixed_up():
    named = rsa_spark.predict(("spike", "MKTAYIAKQR"), "fast")
    assert set(named["protein_id"]) == {"spike"}
    assert rsa_spark.predict(("MKTAYIAKQR", "MKVLA"), "fast")["protein_id"].nunique() == 2
    with pytest.raises(rsa_spark.UserError, match="a: this id has two different sequences"):
        rsa_spark.predict([("a", "MKV"), ("a", "MKL")], "fast")


def test_a_word_that_could_be_a_files_name_is_said_to_be_a_sequence(command):
    assert "no file 'yeast', so it is read as" in command("predict", "yeast", "--model", "fast").err


def test_standard_input_is_not_written_over(command, tmp_path, monkeypatch):
    (file := tmp_path / "f.fasta").write_text(">a\nMKV\n")
    with file.open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        options = ("-o", file, "--format", "tsv", "--model", "fast")
        assert "this command reads" in command("predict", "-", *options, code=2).err
