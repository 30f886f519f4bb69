import csv
import gzip
import io
import zipfile
from datetime import datetime
from itertools import chain

import openpyxl
import pandas as pd
import pytest

import rsa_spark
from tests.analysis.conftest import YEAST
from tests.conftest import ROOT
from tests.tables import rsa_table

CASES = [
    ("sp|P11111|HIS9_YEAST", "S4", "ok", "P11111"),
    ("p11111", "p.Ser4Ala", "ok", "P11111"),
    ("his9_yeast", "pS4", "ok", "P11111"),
    ("HIS2", "K2", "ok", "P11111"),  # the gene, although HIS2_YEAST has K2 too
    ("HIS2", "G4", "residue_mismatch", "P11111"),  # and although only HIS2_YEAST has G4
    ("HIS2_YEAST", "4", "ok", "P22222"),
    ("HIS9", "10", "unknown_protein", None),  # an entry name without its species may be an alias
    ("HIS2", "11", "out_of_range", "P11111"),
    ("HIS2", "0", "out_of_range", "P11111"),
    ("ACT1", "W3", "ambiguous", None),  # although only the human protein has W3
    ("ACT1", "D2", "ambiguous", None),
    ("ACT1", "7", "ambiguous", None),
    ("ACT1", "A3", "ambiguous", None),
    ("P11111-2", "S4", "unknown_protein", None),
    ("P11111-1", "S4", "ok", "P11111"),
    ("P11111-1", "4", "ambiguous", None),
    ("P11111.307", "S4", "ok", "P11111"),
    ("K7PPA8;P11111", "S4", "ok", "P11111"),
    ("P11111;P22222", "S4", "ambiguous", None),
    ("HIS2", "P22222:p.Gly4Ala", "ok", "P22222"),
    ("HIS2", "4/10", "ok", "P11111"),
    ("HIS2", "4/12", "residue_mismatch", "P11111"),
    ("HIS2", "S4_A6del", "ok", "P11111"),
    ("HIS2", "S4_W6del", "residue_mismatch", "P11111"),
    ("HIS2", "p.Ter11Argext*?", "out_of_range", "P11111"),
    ("HIS2", "S4T5", "unreadable", None),
    ("P33333", "6", "no_value", "P33333"),
    ("", "S4", "unknown_protein", None),
    ("HIS2", "c.10G>A", "unreadable", None),
]


def test_each_status(table):
    sites = pd.DataFrame([case[:2] for case in CASES], columns=["protein", "site"])
    found = rsa_spark.annotate(sites, table)
    accessions = [name.split("|")[1] if pd.notna(name) else None for name in found["protein_id"]]
    assert list(zip(found["status"], accessions, strict=True)) == [case[2:] for case in CASES]
    assert (found["rsa"].notna() == (found["status"] == "ok")).all()
    assert (found["exposed"].notna() == (found["status"] == "ok")).all()
    assert set(found.loc[found["status"] == "residue_mismatch", "residue"]) == {"S"}
    ok = found[found["status"] == "ok"]
    expected = rsa_table(table).set_index(["protein_id", "position"])
    expected = expected.loc[list(zip(ok["protein_id"], ok["position"], strict=True))]
    for name in ("rsa", "p_exposed", "disorder", "ss3", "exposed", "phi"):
        assert ok[name].tolist() == expected[name].tolist()


def test_a_frame_keeps_its_index_columns_and_types(table):
    sites = pd.DataFrame(
        {"Gene": ["ACT1", None], "position": [2.0, None], "status": [1, 2]}, index=["x", "x"]
    )
    found = rsa_spark.annotate(sites, table, proteome="yeast")
    pd.testing.assert_frame_equal(found.iloc[:, :3], sites)
    assert found["rsa_spark_status"].tolist() == ["ok", "unreadable"]
    assert found["rsa_spark_position"].tolist() == [2, pd.NA]
    assert rsa_spark.annotate(sites[:0], table).shape == (0, found.shape[1])


@pytest.mark.parametrize("column", ["residue", "Amino acid", "Amino_acids"])
def test_a_residue_column_is_checked(table, column):
    cells = {
        "ok": ["Ser", "serine", "pS", "S4", "S/A", None],
        "residue_mismatch": ["T", "Threonine", "pT", "T4", "T/S"],
        "unreadable": ["S5", "phosphoserine?", "4"],
    }
    sites = pd.DataFrame({"id": "HIS2", "position": 4, column: list(chain(*cells.values()))})
    expected = [status for status, some in cells.items() for _ in some]
    assert rsa_spark.annotate(sites, table)["status"].tolist() == expected


def test_columns_picks_what_is_added(table):
    sites = pd.DataFrame({"gene": ["HIS2"], "site": "S4"})
    found = rsa_spark.annotate(sites, table, columns=["exposed,matched_by", "position"])
    assert list(found) == ["gene", "site", "status", "exposed", "matched_by", "position"]
    with pytest.raises(rsa_spark.UserError, match="Did you mean 'disorder'"):
        rsa_spark.annotate(sites, table, columns="disordr")


def test_the_summary_says_what_to_do(command, table, tmp_path):
    rows = ["HIS2,4", "ACT1,D2", "NP_000001.1,S4", "NP_000002.1,S4", "HIS2,ENSP00000000001:p.S4A"]
    (tmp_path / "s.csv").write_text("\n".join(["gene,site", *rows]))
    said = command("annotate", table, tmp_path / "s.csv", "-o", "-").err
    assert "5 sites in the plain layout, by the columns 'gene', 'site'." in said
    assert "In 2 rows, the protein is unknown, and is named by a RefSeq id. --id-map" in said
    assert "In 1 row, the site is a bare number, so nothing checked" in said
    assert "In 1 row, the name is in several proteomes. Choose one with --proteome" in said
    assert "In 1 row, the site is numbered on an Ensembl id that is unknown" in said


def test_a_frame_from_predict_or_read_is_a_table(table):
    sites = pd.DataFrame({"gene": ["HIS2", "HIS4", "GENE1"], "site": ["S4", "S4", "3"]})
    rows = rsa_spark.read(table).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(rsa_spark.annotate(sites, rows), rsa_spark.annotate(sites, table))
    predicted = rsa_spark.predict(YEAST, "fast")
    found = rsa_spark.annotate(sites, predicted)
    assert found["status"].tolist() == ["ok", "residue_mismatch", "unknown_protein"]
    assert found["rsa"][0] == predicted["rsa"][3]
    with pytest.raises(rsa_spark.UserError, match="Do not filter it"):
        rsa_spark.annotate(sites, predicted[predicted["residue"] == "S"])


ROWS = [
    ["Gene", "Variant", "note", "score"],
    ["HIS2", "S4A", 'a "quoted", word', "-1.50"],
    ["SEPT2", "S4A", "007", "1E10"],
    ["HIS4", "#N/A", "é", "-"],
]


def saved(kind, folder):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    if kind == "xlsx":
        with pd.ExcelWriter(folder / "sites.xlsx") as book:
            pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
            frame.replace("#N/A", "n.a.").to_excel(
                book, sheet_name="Sites", index=False, startrow=2
            )
        return folder / "sites.xlsx"
    text = {
        "tsv": frame.to_csv(sep="\t", index=False),
        "excel": "\ufeffTable S1;;;\r\n;;;\r\n"
        + frame.to_csv(sep=";", index=False, lineterminator="\r\n")
        + ";;;\r\n",
        "gz": frame.to_csv(index=False),
    }[kind].encode()
    (folder / "sites").write_bytes(gzip.compress(text) if kind == "gz" else text)
    return folder / "sites"


@pytest.mark.parametrize("kind", ["tsv", "excel", "gz", "xlsx"])
def test_a_file_comes_back_untouched_however_it_was_saved(command, table, tmp_path, kind):
    done = command("annotate", table, saved(kind, tmp_path), "-o", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert [list(found)[:4], *found.iloc[:, :4].replace("n.a.", "#N/A").to_numpy().tolist()] == ROWS
    assert found["status"].tolist() == ["ok", "unknown_protein", "unreadable"]
    assert (
        "ok 1, unknown_protein 1, ambiguous 0, out_of_range 0, residue_mismatch 0, unr" in done.out
    )


def annotated_cells(command, table, file):
    text = command("annotate", table, file, "-o", "-", "--columns", "status").out
    return list(csv.reader(io.StringIO(text), delimiter="\t"))


@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize(
    "notes",
    [['"', '"'], ['"hotspot" in the DBD', "plain"], ['"open', '5" end'], ["x" * 200_000, ""]],
    ids=["ditto", "quoted word", "unpaired", "long"],
)
def test_every_row_comes_out_as_it_was_typed(command, table, tmp_path, delimiter, notes):
    rows = [["#gene", "site", "note"], *(["HIS2", "S4", note] for note in notes)]
    (tmp_path / "s.txt").write_text("".join(f"{delimiter.join(row)}\n" for row in rows))
    found = annotated_cells(command, table, tmp_path / "s.txt")
    assert found == [[*row, "ok" if number else "status"] for number, row in enumerate(rows)]


def test_r_writes_no_name_for_its_first_column(command, table, tmp_path):
    (tmp_path / "s.txt").write_text('"gene" "site"\n"a" "HIS2" "S4"\n')
    found = annotated_cells(command, table, tmp_path / "s.txt")
    assert found == [["", "gene", "site", "status"], ["a", "HIS2", "S4", "ok"]]


def test_a_workbooks_cells_are_as_the_sheet_shows_them(command, table, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["gene", "site", *"abcde"])
    book.active.append(["HIS2", "S4", datetime(2020, 3, 4), "#N/A", 7, 0.25, True])
    book.active["E2"].number_format, book.active["F2"].number_format = "000", "0%"
    book.active["XFD1048576"] = " "  # every row and column before it would take gigabytes
    book.save(tmp_path / "s.xlsx")
    _, row = annotated_cells(command, table, tmp_path / "s.xlsx")
    assert row == ["HIS2", "S4", "2020-03-04", "#N/A", "007", "25%", "TRUE", "ok"]


def test_a_workbook_is_refused_by_its_unpacked_size(command, table, tmp_path, monkeypatch):
    monkeypatch.setattr("rsa_spark.formats.workbook.MAX_FILE_BYTES", 100_000)
    with zipfile.ZipFile(saved("xlsx", tmp_path), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet9.xml", " " * 200_000)
    said = command("annotate", table, tmp_path / "sites.xlsx", "-o", "-", code=2).err
    assert "larger than the limit" in said


def test_options_name_other_columns_and_formulas_stay_text(command, table, tmp_path):
    (tmp_path / "s.csv").write_text("Name,Change,=x\nHIS2,p.S4A,=1+1\n")
    arguments = ("annotate", table, tmp_path / "s.csv", "-o", "-")
    assert "--protein-column" in command(*arguments, code=2).err
    done = command(*arguments, "--protein-column", "name", "--site-column", "Change")
    (row,) = pd.read_csv(io.StringIO(done.out), sep="\t").to_dict("records")
    assert (row["'=x"], row["status"]) == ("'=1+1", "ok")
    assert "ok 1" in done.err
    assert "2 cells gained a leading apostrophe" in done.err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"gene,site\nHIS2,S4,extra\n", "line 2 cannot be read: it has more cells"),
        (b'gene,site,a,b\nHIS2,S4,"\nHIS2,K2,"\n', "joins it to an earlier row"),
        ("gene,site,note\nHIS2,S4,é\n".encode("latin-1"), "line 2 is not UTF-8"),
        (b"gene,site,Site\nHIS2,S4,K2\n", "'site' twice"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(command, table, tmp_path, data, cause):
    (tmp_path / "s.csv").write_bytes(data)
    said = command("annotate", table, tmp_path / "s.csv", "-o", tmp_path / "out.tsv", code=2).err
    assert cause in said
    assert not (tmp_path / "out.tsv").exists()


def test_the_sites_are_not_written_over(command, table, tmp_path):
    sites = saved("tsv", tmp_path)
    assert "this command reads" in command("annotate", table, sites, "-o", sites, code=2).err


def test_a_table_of_format_1():
    folder = ROOT / "tests/stored/1/rsa"
    row = rsa_table(folder).iloc[-3]
    sites = pd.DataFrame(
        {"id": [row["protein_id"].upper()], "site": f"{row.residue}{row.position}"}
    )
    (found,) = rsa_spark.annotate(sites, folder).to_dict("records")
    assert (found["status"], found["rsa"]) == ("ok", row["rsa"])
    assert pd.isna(found["disorder"])
