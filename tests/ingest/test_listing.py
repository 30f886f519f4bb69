import hashlib
import os
import shutil

from rsa_spark.ingest.file_table import hashing_source_from
from rsa_spark.ingest.listing import list_inputs
from rsa_spark.storage import locate


def write(folder, *names):
    for name in names:
        locate(folder / name).write(os.fsencode(name))
    return str(folder)


def names(inputs):
    return sorted(source.name for source in inputs.files.of(inputs.amounts))


def test_a_file_that_two_inputs_name_counts_once(tmp_path):
    folder = write(tmp_path, "a.fasta", "b.pssm")
    inputs = list_inputs([folder, f"{folder}/*.pssm", f"{folder}/**"])
    assert names(inputs) == ["a", "b"]
    assert [argument["files"] for argument in inputs.described] == [2, 1, 2]
    assert inputs.described[1]["content"] == f"sha256:{hashlib.sha256(b'b.pssm').hexdigest()}"


def test_identity_follows_names_and_contents_and_not_the_place(tmp_path):
    def identity(folder):
        return list_inputs([str(tmp_path / folder)]).files.hashes.identity

    write(tmp_path / "first", "a.fasta", "x/b.pssm")
    for copy in ("moved", "renamed", "edited"):
        shutil.copytree(tmp_path / "first", tmp_path / copy)
    (tmp_path / "renamed/a.fasta").rename(tmp_path / "renamed/c.fasta")
    (tmp_path / "edited/x/b.pssm").write_text("x/c.pssm")
    assert identity("moved") == identity("first")
    assert len({identity(folder) for folder in ("first", "renamed", "edited")}) == 3


def test_folders_name_only_the_files_that_need_it(tmp_path):
    files = ("a/genes.faa", "b/genes.faa", "P1/out.ss2", "P2/out.ss2", "c/out.ss2", "c/other.ss2")
    found = names(list_inputs([write(tmp_path, *files)]))
    assert found == ["P1", "P2", "a/genes", "b/genes", "other", "out"]


def test_a_folder_whose_name_is_not_utf8_is_read(tmp_path):
    inputs = list_inputs([write(tmp_path, os.fsdecode(b"caf\xe9/a.fasta"))])
    assert [source.file.read() for source in inputs.files.of(["fasta"])] == [b"caf\xe9/a.fasta"]


def test_thousands_of_files_have_the_identity_that_release_0_1_0_gave_them(tmp_path):
    for number in range(2100):
        (tmp_path / f"{number}.pssm").write_text(str(number))
    assert list_inputs([str(tmp_path)]).files.hashes.identity == "0ecd7e2bad24b04276205124683b3bf7"


def test_files_that_tasks_have_hashed_give_the_same_identity_and_are_not_read_again(tmp_path):
    for name in ("a.pssm", "b.pssm", "c.fasta"):
        (tmp_path / name).write_text(name)
    expected = list_inputs([str(tmp_path)]).files.hashes
    files, hashes = list_inputs([str(tmp_path)]).files, bytearray()
    for row in next(files.batches(["pssm"])).to_pylist():
        file = hashing_source_from(row, hashes).file
        assert file.read() == file.location.name.encode()
        file.location.delete()
    files.take_hashes(bytes(hashes))
    assert files.hashes == expected
