import pytest

from rsa_spark.formats.headers import parse_header


@pytest.mark.parametrize(
    ("line", "names"),
    [
        (
            "sp|P12345|ABC_HUMAN Made-up kinase [NAD] 2 OS=Homo sapiens OX=9606 GN=ABC1 PE=1 SV=4",
            ("P12345", "ABC1", "Made-up kinase [NAD] 2"),
        ),
        (
            "tr|A0A000AAA1|A0A000AAA1_DROME Thing OS=Fly GN=l(2) x",
            ("A0A000AAA1", "l(2) x", "Thing"),
        ),
        (
            "sp|P12345-2|ABC_HUMAN Isoform 2 of it OS=Homo sapiens",
            ("P12345-2", "", "Isoform 2 of it"),
        ),
        (
            "ENSP00000000001.4 pep chromosome:GRCh38:17:1:9:-1 gene:ENSG00000000001.18 "
            "transcript:ENST00000000001.9 gene_symbol:ABC1 description:a kinase [Source:HGNC]",
            ("ENSP00000000001.4", "ABC1", "a kinase"),
        ),
        (
            "ENSMUSP00000000001 pep:known chromosome:GRCm38:11:1:9:1 gene:ENSMUSG00000000002",
            ("ENSMUSP00000000001", "ENSMUSG00000000002", ""),
        ),
        (
            "ENSP00000000001.4|ENST00000000001.9|ENSG00000000001.18|-|-|ABC1-201|ABC1|393",
            ("ENSP00000000001.4", "ABC1", ""),
        ),
        (
            "NP_000001.3 a kinase isoform a [Homo sapiens]",
            ("NP_000001.3", "", "a kinase isoform a"),
        ),
        ("gi|12|ref|WP_000000001.1| a kinase [Bacillus]", ("WP_000000001.1", "", "a kinase")),
        ("NP_000001.3 ABC1 [organism=Homo sapiens] [GeneID=1]", ("NP_000001.3", "ABC1", "")),
        (
            "lcl|NC_000001.3_prot_AAA00001.1_1 [gene=abcA] [protein=[2Fe] carrier] "
            "[protein_id=AAA00001.1]",
            ("AAA00001.1", "abcA", "[2Fe] carrier"),
        ),
        ("sp|P12345.2|ABC_HUMAN RecName: Full=Thing", ("P12345", "", "RecName: Full=Thing")),
        ("lcl|1 [gene=su(w[a])] [protein_id=AAA00001.1]", ("AAA00001.1", "su(w[a])", "")),
        ("AF-P12345-F1-model_v4", ("P12345", "", "")),
        ("contig1_7 hypothetical protein", ("", "", "hypothetical protein")),
    ],
)
def test_names_in_a_header(line, names):
    protein_id, _, rest = line.partition(" ")
    assert parse_header(protein_id, rest) == names
