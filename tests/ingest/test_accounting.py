"""Every input is used, listed as skipped with a cause, or stops the job."""

import io
import os
import tarfile
import threading
import zipfile

import openpyxl
import pytest

from rsa_spark.errors import UserError
from rsa_spark.ingest.accounting import check_arguments_used
from rsa_spark.ingest.listing import list_inputs
from rsa_spark.ingest.parsing import LabelOptions, parse_file
from rsa_spark.ingest.sequences import read_records, spans
from rsa_spark.ingest.source import Skipped
from rsa_spark.protein import ASA

FASTA = ">a\nMKTAHIAKQR\n"
DNA = "".join(f">contig{number}\n{'ACGTTGCA' * 9}\n" for number in range(30)) + ">short\nACGT\n"
LABELS = "id\tposition\tresidue\tasa\na\t1\tM\t100\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "run[1]" / "in").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "run[1]")
    write("a.fasta", FASTA)


def write(name, text):
    with open(name, "wb") as stream:
        stream.write(text if isinstance(text, bytes) else text.encode())


def read(*uris, span_bytes=2**24):
    """The records of FASTA files, and the skipped files' reasons by name, as a job finds them."""
    inputs = list_inputs(uris)
    pieces = (
        span for source in inputs.files.sources(["fasta"]) for span in spans(source, span_bytes)
    )
    found = [item for span in pieces for item in read_records(span)]
    skipped = {item for item in found if isinstance(item, Skipped)}
    check_arguments_used(inputs.arguments, skipped)
    reasons = {os.path.basename(item.source): item.reason for item in skipped | inputs.skipped}
    return [(item.proteome, item.id) for item in found if item not in list(skipped)], reasons


def test_a_named_pipe_and_standard_input_are_read(monkeypatch):
    os.mkfifo("piped")
    threading.Thread(target=write, args=("piped", ">b\nMKV\n"), daemon=True).start()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b">c\nMKW\n")))
    assert sorted(read("a.fasta", "piped", "-")[0]) == [("a", "a"), ("piped", "b"), ("stdin", "c")]


def test_an_empty_pipe_stops_the_job(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    with pytest.raises(UserError, match=r"(?s)input '-'.*empty"):
        read("a.fasta", "-")


def test_an_empty_folder_stops_the_job():
    with pytest.raises(UserError, match="'in'"):
        read("a.fasta", "in")


def archive(kind):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as packed:
            packed.write("a.fasta")
    else:
        with tarfile.open(fileobj=data, mode="w:gz") as packed:
            packed.add("a.fasta")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.txt", lambda: FASTA.encode("utf-16"), "UTF-16"),
        ("b.fasta", lambda: FASTA.encode("utf-16"), "UTF-16"),
        ("b.txt", lambda: LABELS.encode("utf-16-be"), "UTF-16"),
        ("b.fasta.zip", lambda: archive("zip"), "zip archive: unpack"),
        ("b.fasta", lambda: archive("zip"), "archive: unpack"),
        ("b.fasta", lambda: archive("tar"), "archive: unpack"),
        ("b.tar.gz", lambda: archive("tar"), "tar archive: unpack"),
        ("b.fasta", lambda: "\n", "empty"),
        ("b.horiz", lambda: "# PSIPRED HFORMAT", "ss2"),
        ("b.docx", lambda: "words", "no known format"),
    ],
)
def test_a_named_file_is_never_merely_skipped(name, content, cause):
    write(name, content())
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        read("a.fasta", name)


@pytest.mark.parametrize("uri", ["in", "in/*"])
@pytest.mark.parametrize("span_bytes", [100, 2**24])
def test_empty_and_dna_files_that_are_found_are_listed(uri, span_bytes):
    for name, text in {"s.faa": FASTA, "s.fsa": DNA, "none.faa": "", "notes.md": "-"}.items():
        write(f"in/{name}", text)
    records, skipped = read(uri, span_bytes=span_bytes)
    assert records == [("s", "a")]
    assert skipped.keys() == {"s.fsa", "none.faa", "notes.md"}
    assert "DNA" in skipped["s.fsa"]
    assert "empty" in skipped["none.faa"]


def test_dna_among_proteins_or_in_a_named_file_is_rejected_record_by_record():
    write("in/mixed.faa", DNA + FASTA)
    write("dna.fa", DNA)
    assert [len(read(uri)[0]) for uri in ("in", "dna.fa")] == [32, 31]


def test_a_folder_of_which_every_file_is_skipped_stops_the_job():
    write("in/b.faa", "")
    write("in/c.faa", DNA)
    with pytest.raises(UserError, match=r"(?s)'in'.*b\.faa.*c\.faa"):
        read("a.fasta", "in")


def test_a_file_counts_as_used_if_any_part_of_it_is():
    write("t.tsv", f"{LABELS}b\t1\tM\t100\n")
    inputs = list_inputs(["t.tsv"])
    (source,) = inputs.files.sources(["table"])
    unmatched = [Skipped(e.file, e.name, e.parts) for e in parse_file(source, LabelOptions())]
    check_arguments_used(inputs.arguments, unmatched[:1])
    with pytest.raises(UserError, match=r"t\.tsv"):
        check_arguments_used(inputs.arguments, unmatched)


@pytest.mark.parametrize("uri", ["in", "in/*.fasta"])
@pytest.mark.parametrize("target", ["gone.fasta", "b.fasta"], ids=["dangling", "loop"])
def test_a_dead_link_to_an_input_stops_the_job(uri, target):
    write("in/a.fasta", FASTA)
    os.symlink(target, "in/b.fasta")
    with pytest.raises(UserError, match=r"b\.fasta: it is a link to nothing"):
        read(uri)


def test_a_link_back_and_hidden_files_are_listed_and_nothing_is_read_twice():
    os.mkdir("in/.git")
    for name in ("a.fasta", ".b.fasta", ".git/one", ".git/two"):
        write(f"in/{name}", FASTA)
    os.symlink(".", "in/again")
    records, skipped = read("in")
    assert (records, set(skipped)) == ([("a", "a")], {"again", ".b.fasta", ".git"})
    assert read("in/**/*.fasta")[0] == [("a", "a")]


def test_a_latin_1_name_becomes_text():
    write(os.fsdecode(b"in/caf\xe9.fasta"), FASTA)
    assert read("in")[0] == [("caf\\xe9", "a")]


def labels_in(name):
    (source,) = list_inputs([name]).files.sources(["table"])
    return parse_file(source, LabelOptions())


def test_a_text_file_may_be_a_table_with_a_title():
    write("title.txt", f"My labels\n{LABELS}")
    (found,) = labels_in("title.txt")
    assert found.content.tracks[ASA].values.tolist() == [[100]]


def test_each_table_of_a_workbook_is_read():
    sheets = {
        "notes": [["Measured in 2020"]],
        "areas": [
            ["Areas"],
            [],
            ["ID", "position", "residue", "asa"],
            ["NA", 1, "M", 10.5],
            ["1E10", 2, "K", 7],
        ],
        "chains": [["id", "family"], [1234, "007"]],
    }
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save("labels.xlsx")
    first, second, chain = (found.content for found in labels_in("labels.xlsx"))
    assert (first.protein_id, first.tracks[ASA].values.tolist()) == ("NA", [[10.5]])
    assert (second.protein_id, second.positions.tolist()) == ("1E10", [2])
    assert (chain.protein_id, chain.family) == ("1234", "007")
    write("broken.xlsx", LABELS)
    assert "not a readable Excel workbook" in next(labels_in("broken.xlsx")).reason
