import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.formats.sites import parse_peptide, parse_site, parse_window
from rsa_spark.scales import ONE_LETTER

R175 = """p.Arg175His p.(R175*) R175H r175h R175 Arg175 ARG175HIS Arg-175 p.(Arg175Ter) p.R175=
    p.Arg175ProfsTer5 R175Pfs*5 R175fs R175del p.Arg175dup R175me2 R175-m1 meR175 R175X
    NP_000537.3:p.Arg175His ENSP00000269305.4:p.Arg175%3D R175>H R175/H p.Arg175?
    R175(ph) R175[+14.02] R175me2a p.Arg175Profs*? p.Arg175Glyext*? R175_C176del R175-C176delinsW
    p.Arg175_Cys176insGly R175_C176>W P04637_R175 TP53:NM_000546:exon5:c.G524A:p.R175H"""


def read(text):
    site = parse_site(text)
    return site.position, site.residue


WITH_SPACES = [" R175H ", "Arg 175", "p. R175H", "NM_000546.6:c.524G>A\N{NO-BREAK SPACE}(p.R175H)"]


@pytest.mark.parametrize("text", [*R175.split(), *WITH_SPACES])
def test_ways_to_write_one_arginine(text):
    assert read(text) == (175, "R")


@pytest.mark.parametrize(
    ("text", "site"),
    [
        *((text, (15, "S")) for text in ("S15", "pS15", "Ser15", "pSer15", "S15-p", "S15ph")),
        *((text, (15, "P")) for text in ("P15", "p15", "p.P15L", "Pro15", "pro15")),
        *((text, (15, "F")) for text in ("Phe15", "phe15")),
        ("met1", (1, "M")),
        ("acK9", (9, "K")),
        *((text, (15, None)) for text in ("15", "15.0", "15,0", "15/393", "p.15_20del")),
    ],
)
def test_modifications_and_numbers(text, site):
    assert read(text) == site


NOT_SITES = """c.524G>A 524G>A g.7675088C>T rs28934578 15-20 S15-S20 R175H/R248Q
    R175H,R248Q S15;S20 R175HR248Q 1,175 1.175 15.5 -3 p.? NA #N/A Foo15 175H S15S20
    pS15pT18 H3K27 H3K27me3 S15_S20 S15(S20) P04637_S15S20 NP_1:p.R175H,NP_2:p.R43H p.X125_splice"""


@pytest.mark.parametrize("text", [*NOT_SITES.split(), "", "R175H R248Q"])
def test_what_is_no_single_site_is_not_guessed_at(text):
    assert parse_site(text) is None


@given(
    st.sampled_from(list(ONE_LETTER)), st.integers(1, 100_000), st.sampled_from(list(ONE_LETTER))
)
def test_any_substitution_in_either_code(old, position, new):
    one, three = f"{ONE_LETTER[old]}{position}{ONE_LETTER[new]}", f"{old}{position}{new}".title()
    assert read(one) == read(f"p.({three})") == (position, ONE_LETTER[old])


def test_a_range_expects_both_of_its_ends():
    site = parse_site("K2_W4del")
    assert [site.fits(sequence) for sequence in ("MKAW", "MKAY", "MRAW", "MKA")] == [1, 0, 0, 0]


@pytest.mark.parametrize(
    "text",
    ["ATsSK", "ATpSSK", "ATS(ph)SK", "_ATS(Phospho (STY))SK_", "K.ATS[+79.97]SK.A", "AtS*SK"],
)
def test_ways_to_mark_a_serine_in_a_peptide(text):
    assert parse_peptide(text, "S") == [("ATSSK", 2)]


def test_a_site_is_the_middle_of_its_window():
    assert parse_window("__MsPQR;AAKSPQ_") == [("MSPQR", 1), ("AAKSPQ", 3)]
    assert parse_window("AKSP") is parse_peptide("pep-1", "S") is None
