"""The field's tables, isoforms and id maps, on p53 and on isoforms that are cut from it."""

import io
import random

import pandas as pd
import pytest

import rsa_spark
from rsa_spark.scales import ONE_LETTER
from tests.conftest import ROOT
from tests.making_tables import from_fasta, write_table

REAL = from_fasta((ROOT / "examples" / "proteins.fasta").read_text())
P53 = next(protein.sequence for protein in REAL if "P04637" in protein.id)
# R248 is R209 in an isoform that starts 39 residues later, and the canonical one has R209 too.
TWO_FIT = "TP53:NM_000546:exon7:c.G743A:p.R248Q,TP53:NM_001126118:exon6:c.G626A:p.R209Q"
ONE_FITS = "TP53:NM_001126115:exon1:c.G128A:p.R43H,TP53:NM_000546:exon5:c.G524A:p.R175H"


def window(sequence, position, half=7):
    padded = f"{'_' * half}{sequence}{'_' * half}"
    return padded[position - 1 : position + 2 * half]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("real") / "rsa", REAL)


@pytest.fixture
def annotate(command, real, tmp_path):
    """Takes lines with | for a tab, and returns each row's status and position, and the summary."""

    def run(lines, *options):
        (tmp_path / "sites.txt").write_bytes("\n".join(lines).replace("|", "\t").encode("latin-1"))
        done = command("annotate", real, tmp_path / "sites.txt", "-o", "-", *options)
        rows = pd.read_csv(io.StringIO(done.out), sep="\t", dtype=str, keep_default_na=False)
        position = "rsa_spark_position" if "rsa_spark_position" in rows else "position"
        return (rows["status"] + " " + rows[position]).str.strip().tolist(), done.err

    return run


LAYOUTS = {
    "VEP": [
        *["## Made for this test"] * 60,
        "#Uploaded_variation|Gene|Feature|Protein_position|Amino_acids|SYMBOL|HGVSp",
        "a|ENSG00000141510|ENST00000269305|175/393|R/H|TP53|ENSP00000269305.4:p.Arg175His",
        "a|ENSG00000141510|ENST00000504937|43/261|R/H|TP53|-",
    ],
    "VEP, default": [
        "#Uploaded_variation|Gene|Protein_position|Amino_acids|Extra",
        "a|ENSG00000141510|175-176|RC/-|IMPACT=MODERATE;SYMBOL=TP53",
        "a|ENSG00000141510|43|R/H|SWISSPROT=P04637.307;STRAND=-1",
    ],
    "MAF": [
        "#version 2.4",
        "Hugo_Symbol|Start_Position|HGVSp_Short",
        "TP53|1|p.R175H",
        "TP53|1|p.R43H",
    ],
    "ANNOVAR": [
        "Gene.refGene|AAChange.refGene|Otherinfo",
        f"TP53|{ONE_FITS}|het|50|31",
        "TP53|TP53:NM_001126115:exon1:c.G128A:p.R43H|het",
    ],
    "ClinVar": [
        "#AlleleID|Name|GeneSymbol",
        "1|NM_000546.6(TP53):c.524G>A (p.Arg175His)|LYZ;TP53",
        "1|NM_001126115.2(TP53):c.128G>A (p.Arg43His)|TP53",
    ],
    "SnpSift": [
        "POS|ANN[*].GENE|ANN[*].FEATUREID|ANN[*].HGVS_P",
        "1|TP53,TP53,WRAP53|ENST00000504937,ENST00000269305,ENST00000316024|p.Arg43His,p.Arg175His,.",
        "1|TP53|ENST00000504937|p.Arg43His",
    ],
    "MaxQuant": [
        "Proteins|Positions within proteins|Protein|Amino acid|Sequence window|id|Position",
        f"P04637;K7PPA8|175;164|P04637|R|{window(P53, 175, 15)}|0|175",
        "P04637|43|P04637|R||1|43",
    ],
    "MaxQuant, with no leading protein": [
        "Proteins|Positions within proteins|Amino acid",
        "K7PPA8;P04637|248;175|R",
        "P04637|43|R",
    ],
    "FragPipe": [
        "Index|Gene|Protein|Peptide",
        "P04637_R175|TP53|P04637|TEVVRrCPHH",
        "P04637_R43|TP53|P04637|",
    ],
    "DIA-NN": [
        "Protein|Protein.Names|Gene.Names|Residue|Site|Sequence",
        f"P04637|P53_HUMAN|TP53|R|175|{window(P53, 175)}",
        "P04637|P53_HUMAN|TP53|R|43|AAAAAAARAAAAAAA",
    ],
    "PhosphoSitePlus": [
        *("010125", "A database\N{REGISTERED SIGN}", ""),
        "GENE|PROTEIN|ACC_ID|MOD_RSD|ORGANISM|SITE_+/-7_AA",
        "TP53|p53|P04637|R175-m1|human|HMTEVVRrCPHHERC",
        "TP53|p53|P04637|R43-m1|human|",
    ],
    "plain": ["protein_id|position|residue", "P04637|175|R", "P04637|43|R"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_with_no_options(annotate, layout):
    found, summary = annotate(LAYOUTS[layout])
    assert found == ["ok 175", "residue_mismatch 43"]
    assert f"in the {layout.partition(',')[0]} layout" in summary


def test_a_named_column_of_positions_is_still_checked(annotate):
    options = ("--protein-column", "SYMBOL", "--site-column", "Protein_position")
    assert annotate(LAYOUTS["VEP"], *options)[0] == ["ok 175", "residue_mismatch 43"]


def test_another_species_does_not_land_on_the_gene(annotate):
    assert annotate(["accession|gene|site", "P02340|Tp53|S15"])[0] == ["unknown_protein"]


def test_two_transcripts_that_fit_are_told_apart_only_by_evidence(annotate, tmp_path):
    header = "Gene.refGene|AAChange.refGene"
    assert annotate([header, f"TP53|{TWO_FIT}"])[0] == ["ambiguous"]
    assert annotate([header, f"TP53|{TWO_FIT}", f"TP53|{ONE_FITS}"])[0] == ["ok 248", "ok 175"]
    (tmp_path / "map.csv").write_text("NM_001126118.2,P04637-4\n")
    assert annotate([header, f"TP53|{TWO_FIT}"], "--id-map", tmp_path / "map.csv")[0] == ["ok 248"]


def test_flanks_move_a_site_that_is_numbered_on_another_sequence(annotate):
    rows = {
        f"P04637|R209|{window(P53, 248)}|": "moved 248",  # although 209 is R too
        f"P04637-4|R209|{window(P53, 248)}|": "moved 248",
        f"P04637-4|R248|{window(P53, 248)}|": "ok 248",
        "P04637|S1||MEEPQSDPSVEPPLS(ph)QETF": "moved 15",
        "P04637|S1||MEEPQSDPSVEPPLSQETF": "ambiguous",  # which serine?
        "P04637|S15|WWWWWWWSWWWWWWW|": "residue_mismatch 15",
        "P04637|S16|LSQ|": "residue_mismatch 16",  # too short to place
        "P04637|S15|not a window|": "unreadable",
    }
    assert annotate(["protein|site|Sequence window|Peptide", *rows])[0] == list(rows.values())


SELECTED = ["P04637", "P53_HUMAN", "7157", "NP_000537.3; NP_000538.1", *[""] * 18]
ID_MAPS = {
    "idmapping.dat": "P04637\tGI\t1\nP04637-1\tRefSeq\tNP_000537.3\nP15056\tRefSeq\tNP_004324.2\n",
    "selected.tab": "\n".join(
        map("\t".join, [SELECTED, ["P15056", "", "", "NP_004324.2", *[""] * 18]])
    ),
    "website.tsv": "From\tEntry\tLength\nNP_000537.3\tP04637\t393\nNP_004324.2\tP15056\t766\n",
    "two.csv": "My names\nuniprot;refseq\nP04637;NP_000537\nP15056;NP_004324\n",
}


@pytest.mark.parametrize("name", ID_MAPS)
def test_an_id_map_decides_the_protein(annotate, tmp_path, name):
    (tmp_path / name).write_text(ID_MAPS[name])
    rows = ["gene|site", "NP_000537.2|S15", "TP53|NP_004324.2:p.Ser15Ala", "1|S15"]
    assert annotate(rows)[0] == ["unknown_protein", "ok 15", "unknown_protein"]
    found, _ = annotate(rows, "--id-map", tmp_path / name)
    assert found == ["ok 15", "unknown_protein", "unknown_protein"]


def test_an_old_name_of_two_genes_is_ambiguous(real, tmp_path):
    (tmp_path / "map.tsv").write_text("P53\tTP53\nOLD\tTP53\nOLD\tLYZ\n")
    sites = pd.DataFrame({"gene": ["p53", "OLD", "TP53"], "site": "S15"})
    found = rsa_spark.annotate(sites, real, id_map=tmp_path / "map.tsv")
    assert found["status"].tolist() == ["ok", "ambiguous", "ok"]
    assert found["matched_by"].fillna("").tolist() == ["id_map", "", "gene"]


def test_the_canonical_isoform_comes_first(tmp_path):
    isoforms = {"tr|K7PPA8|K": P53[:300], "sp|P04637-7|P": P53[132:], "sp|P04637|P": P53}
    fasta = "".join(f">{name} OS=Man GN=TP53\n{letters}\n" for name, letters in isoforms.items())
    table = write_table(tmp_path / "rsa", from_fasta(fasta))
    sites = pd.DataFrame({"gene": "TP53", "site": ["R175H", "175", "R43H", "W43A"]})
    found = rsa_spark.annotate(sites, table)
    assert found[["status", "protein_id", "matched_by"]].to_numpy().tolist() == [
        ["ok", "sp|P04637|P", "gene"],
        ["ok", "sp|P04637|P", "gene"],
        ["ok", "sp|P04637-7|P", "gene; not canonical"],
        ["residue_mismatch", "sp|P04637|P", "gene"],
    ]


THREE = {letter: code.title() for code, letter in reversed(ONE_LETTER.items())}
NOTATIONS = [
    *("{one}{at}", "p.{three}{at}Ala", "p.({one}{at}*)", "p{one}{at}", "{one}{at}-p", "{at}"),
    *("{three}{at}fs*?", "{one}{at}(ph)", "{accession}_{one}{at}", "NP_000001.1:p.{one}{at}A"),
]


@pytest.mark.parametrize("seed", range(3))
def test_no_site_is_ok_at_another_residue_if_its_row_could_tell(real, seed):
    chance, rows = random.Random(seed), []
    for _ in range(3000):
        protein, other = chance.sample(REAL, 2)
        meant = chance.randint(1, len(protein))
        letter, at = protein.sequence[meant - 1], max(meant + chance.choice([0, 0, -1, 1, 39]), 1)
        named = protein if chance.random() < 0.8 else other
        accession = named.id.split("|")[1]
        rows.append(
            {
                "protein": chance.choice([named.id, accession, f"{accession}-1"]),
                "site": chance.choice(NOTATIONS).format(
                    one=letter, three=THREE[letter], at=at, accession=accession
                ),
                "Amino acid": chance.choice([letter, THREE[letter]]),
                "Sequence window": chance.choice(["", window(protein.sequence, meant)]),
                "meant": (protein.id, meant),
                "written": (named.id, at),
                "letter": letter,
            }
        )
    found = rsa_spark.annotate(pd.DataFrame(rows), real)
    assert {"ok", "moved", "residue_mismatch", "out_of_range"} <= set(found["status"])
    for row in found.to_dict("records"):
        place = row["protein_id"], row["position"]
        if row["meant"] == row["written"]:
            assert (row["status"], place) == ("ok", row["meant"]), row
        elif row["status"] in ("ok", "moved"):
            assert row["residue"] == row["letter"], row
            assert place == (row["meant"] if row["Sequence window"] else row["written"]), row


def test_the_quick_way_with_plain_rows_changes_nothing(real):
    chance = random.Random(0)
    names = ["TP53", "P04637-1", "P04637-2", "LYZ", "K7PPA8;P04637", "none", ""]
    sites = [f"{chance.choice('PS')}{chance.randint(0, 400)}" for _ in range(3000)] + [";S15", "15"]
    frame = pd.DataFrame({"protein": [chance.choice(names) for _ in sites], "site": sites})
    quick = rsa_spark.annotate(frame, real)
    assert (quick["status"] == "ok").sum() > 50
    slow = rsa_spark.annotate(frame.assign(peptide=""), real)  # which that way leaves alone
    pd.testing.assert_frame_equal(quick, slow.drop(columns="peptide"))
