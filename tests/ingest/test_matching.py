from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.ingest.assembly import BY_ACCESSION, BY_ID, BY_SEQUENCE, FileMatch
from rsa_spark.ingest.kinds import parse_name
from rsa_spark.ingest.matching import SequenceGroup, files_of
from rsa_spark.protein import Protein


def file(name, sequence, chain=None):
    stem, _, kind = name.rpartition(".")
    return FileMatch(name, kind, ParsedFile(sequence, chain=chain), stem)


def shared(ids, files):
    """Each protein's files with their ranks, and the files left over. All have one sequence."""
    named = {("", name): [f for f in files if f.name == name] for name in ids}
    proteins = [Protein(name, "MKVL") for name in ids]
    group = SequenceGroup(proteins, named, [f for f in files if f.name not in ids])
    taken, left = group.share_files(proteins)
    ranks = {name: {f.file: rank for f, rank in found} for (_, name), found in taken.items()}
    return ranks, {f.file for f in left}


@pytest.mark.parametrize(
    ("protein_id", "name", "chain", "rank"),
    [
        ("1abcA", "1abc.pdb", "A", BY_ID),
        ("1ABC:AAA-60", "1abc.cif", "AAA-60", BY_ID),
        ("my_model.v2_B", "my_model.v2.dssp", "B", BY_ID),
        ("P12345_A", "P12345.pdb", "A", BY_ID),
        ("sp|P12345|NAME_HUMAN", "AF-P12345-F1-model_v4.pdb", "A", BY_ACCESSION),
        ("1abcB", "1abc.pdb", "A", None),
        ("Gene", "gene.pssm", None, None),
    ],
)
def test_names_that_match(protein_id, name, chain, rank):
    found = files_of(Protein(protein_id, "MKVL"), [file(name, "KV", chain)])
    assert [match.rank for match in found] == ([] if rank is None else [rank])


@given(st.randoms(use_true_random=False))
def test_equal_sequences_share_profiles_and_labels_count_once_in_any_order(random):
    ids = ["a", "b", "c"]
    files = [
        *(file(name, "MKVL") for name in ("b.pssm", "c.pssm", "c.dssp", "query.pdb", "early.ss2")),
        replace(file("late.ss2", "MKVL"), round=2),
    ]
    random.shuffle(ids)
    random.shuffle(files)
    ranks, left = shared(ids, files)
    assert ranks == {
        "a": dict.fromkeys(("b.pssm", "query.pdb", "late.ss2"), BY_SEQUENCE),
        "b": {"b.pssm": BY_ID, "late.ss2": BY_SEQUENCE},
        "c": {"c.pssm": BY_ID, "c.dssp": BY_ID, "late.ss2": BY_SEQUENCE},
    }
    assert left == {"early.ss2"}


def test_a_file_that_holds_another_sequence_is_not_shared():
    assert shared(["a", "b"], [file("a.pssm", "WWW")])[0] == {"a": {"a.pssm": BY_ID}, "b": {}}


def test_a_structure_with_no_name_goes_to_the_protein_that_has_none():
    ranks, _ = shared(["a", "b"], [file("a.pdb", "KV"), file("query.pdb", "MKVL")])
    assert ranks == {"a": {"a.pdb": BY_ID}, "b": {"query.pdb": BY_SEQUENCE}}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("P12345.fasta.pssm.2.gz", ("P12345", "pssm", 2)),
        ("NP_1.3.FAA.GZ", ("NP_1.3", "faa", None)),
        ("1abc.pdb.dssp", ("1abc", "dssp", None)),
        ("proteins.gz", ("proteins", "", None)),
        ("v1.2", ("v1.2", "", None)),
    ],
)
def test_the_parts_of_a_files_name(name, parts):
    found = parse_name(name)
    assert (found.stem, found.suffix, found.round) == parts
