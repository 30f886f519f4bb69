import hashlib
import os
import shutil
import tarfile

import pytest

from rsa_spark.errors import UserError
from rsa_spark.ingest.hashing import hash_inputs
from rsa_spark.ingest.listing import list_inputs
from rsa_spark.storage import locate


def write(folder, *names):
    for name in names:
        locate(folder / name).write(os.fsencode(name))
    return str(folder)


def names(inputs):
    return sorted(source.name for source in inputs.files.sources(inputs.amounts))


def test_a_file_that_two_inputs_name_counts_once(tmp_path):
    folder = write(tmp_path, "a.fasta", "b.pssm")
    inputs = list_inputs([folder, f"{folder}/*.pssm", f"{folder}/**"])
    assert names(inputs) == ["a", "b"]
    described = inputs.described(hash_inputs(inputs.files))
    assert [argument["files"] for argument in described] == [2, 1, 2]
    assert described[1]["content"] == f"sha256:{hashlib.sha256(b'b.pssm').hexdigest()}"


def test_identity_follows_names_and_contents_and_not_the_place(tmp_path):
    def identity(folder):
        return hash_inputs(list_inputs([str(tmp_path / folder)]).files).identity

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
    assert [source.file.read() for source in inputs.files.sources(["fasta"])] == [
        b"caf\xe9/a.fasta"
    ]


def test_thousands_of_files_have_the_identity_that_release_0_1_0_gave_them(tmp_path):
    for number in range(2100):
        (tmp_path / f"{number}.pssm").write_text(str(number))
    hashes = hash_inputs(list_inputs([str(tmp_path)]).files)
    assert hashes.identity == "0ecd7e2bad24b04276205124683b3bf7"


def archive(path, folder):
    with tarfile.open(path, "w") as tar:
        tar.add(folder, ".")
    return str(path)


def test_an_archive_is_read_as_its_folder_is_but_each_model_once(tmp_path):
    folder = write(tmp_path / "in", "a.fasta", "x/b.pdb.gz", "c.cif.gz", ".hidden/d.pdb", "e.bcif")
    expected = hash_inputs(list_inputs([folder]).files).identity
    inputs = list_inputs([archive(tmp_path / "all.tar", write(tmp_path / "in", "c.pdb.gz"))])
    assert hash_inputs(inputs.files).identity == expected
    contents = [source.file.read() for source in inputs.files.sources(inputs.amounts)]
    assert sorted(contents) == [b"a.fasta", b"c.cif.gz", b"x/b.pdb.gz"]
    reasons = {item.source.partition("all.tar/")[2]: item.reason for item in inputs.skipped}
    assert reasons.keys() == {".hidden", "e.bcif"}
    assert "BinaryCIF" in reasons["e.bcif"]


@pytest.mark.parametrize("kept", [100, 2048, 2560, 2565])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, kept):
    with tarfile.open(tmp_path / "all.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for name in ("a.pdb", "b.pdb", "c.pdb"):
            tar.add(f"{write(tmp_path, name)}/{name}", name)
    os.truncate(tmp_path / "all.tar", kept)
    with pytest.raises(UserError, match="cut short"):
        list_inputs([str(tmp_path / "all.tar")])
