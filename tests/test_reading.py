import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from structsparse.cli.reading import read_table
from structsparse.cli.spelling import find_name
from structsparse.models.terms import Terms

CLEAN = "age,race,weight\n19,black,2.5\n33,white,1250.25\n20,white,3\n"
EXPECTED = {"age": [19, 33, 20], "race": ["black", "white", "white"], "weight": [2.5, 1250.25, 3]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("2.5", '"2,5"').replace("1250.25", '"1250,25"'),
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.25", '"1,250.25"'),
    "thousands spaces": GERMAN.replace("1250", "1\xa0250"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "titles": "Births,,\n# Source: here, 1986\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "padding": CLEAN.replace(",", " , "),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "spacer column": CLEAN.replace(",", ",,"),
    "row names": "".join(f'"{k or ""}",{line}\n' for k, line in enumerate(CLEAN.splitlines())),
    "resampled row names": "".join(f'"{k}",{line}\n' for k, line in zip(["", 1, 1.1, 4], CLEAN.split())),
    "write.table": '"age" "race" "weight"\n"1" 19 "black" 2.5\n"2" 33 "white" 1250.25\n"3" 20 "white" 3\n',
    "write.table with commas": '"age","race","weight"\n1,19,black,2.5\n2,33,white,1250.25\n3,20,white,3\n',
    "aligned": "  age race   weight\n   19 black     2.5 \n   33 white 1250.25\n   20 white       3\n",
    "tabs and spaces": "age\trace\tweight\n19  black\t2.5\n33  white\t1250.25\n20  white\t3\n",
    "a title of as many words as columns": "Births in Springfield\n" + CLEAN.replace(",", "\t"),
    "a late trailing separator": CLEAN.replace("white,3", "white,3,,"),
    "re-cased level": CLEAN.replace("20,white", "20,WHITE"),
    "line break in a cell": CLEAN.replace("black", '"black\n"'),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_table(read, form):
    assert_frame_equal(read(SAVED[form]).reset_index(drop=True), pd.DataFrame(EXPECTED))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "Line 1 should name the columns"),
        ("x\n1,5\n2,5\n", "Line 2 should name the columns"),
        (CLEAN + "21,white\n", "Line 5 has 2 cell"),
        (CLEAN + "21,white,2,5\n", "Line 5 has 4 cell.*'5'"),
        ('a,b,c\n1,2,3\n1,"x,y"\n', "Line 3 has 2 cell"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 has 3 cell"),
        (CLEAN.replace("white", '"white'), "Line 3 .*quote"),
        (CLEAN + '21,white,"2', "Line 5 .*quote"),
        ("a b c\n1 2 3\n4   6 \n7 8 9\n", "Line 3 has 2 cell"),
        (",a\n0.5,1\n2.25,2\n", "Column 1 has no name"),
        (CLEAN.replace("weight", "age "), "several columns 'age'"),
        (CLEAN.replace("race", ""), "Column 2 has no name"),
        ("a;b\n1;709\n2;2.523\n", "'2.523' at line 3.*decimal mark"),
        ('a,b\n1,"2,523"\n', "'2,523' at line 2.*decimal mark"),
        ("a,g\n1,AA\n2,Aa\n", "'AA' and 'Aa' at line 3"),
        ("a,b\n1,é\n".encode("cp1252"), "encoding"),
        (CLEAN.encode("utf-16-le"), "NUL.*encoding"),
    ],
)
def test_doubtful_files_get_one_line(read, text, message):
    with pytest.raises(ValueError, match=message) as error:
        read(text)
    assert "\n" not in str(error.value)


def test_options_settle_doubts(read):
    assert read("a;b\n1;2.523\n", decimal=",").b.tolist() == [2523]
    assert read("a;b\n1;2.523\n", decimal=".").b.tolist() == [2.523]
    assert read('a,b\n1,"2,523"\n', decimal=",").b.tolist() == [2.523]
    assert read("a b\n1  2\n", separator=" ").b.tolist() == [2]
    assert read("400,410\n1,2\n", header_line=1).columns.tolist() == ["400", "410"]
    assert read("a,g\n1,AA\n2,Aa\n", merge_case=False).g.tolist() == ["AA", "Aa"]
    assert read("a,g\n1,m\n2,M\n", merge_case=True).g.tolist() == ["m", "m"]
    assert read("a,b\n1,é\n".encode("cp1252"), encoding="cp1252").b.tolist() == ["é"]


def test_dropped_columns_may_hold_anything(read):
    assert read("a;b;g\n1;2.523;AA\n2;709;Aa\n", drop=["B", "g"]).to_dict("list") == {"a": [1, 2]}


def test_declared_factors_keep_their_codes_in_numeric_order(read):
    codes = read("code,y\n10,1\n1.10,2\n1.1,3\n2,4\n", factors=["code"]).code
    assert codes.cat.categories.tolist() == ["1.1", "1.10", "2", "10"]


def test_many_quoted_decimal_commas_settle_the_mark_but_one_does_not(read):
    rows = [f'"{k},5","1,234"\n' for k in range(20)]
    assert read("a,b\n" + "".join(rows)).iloc[-1].tolist() == [19.5, 1.234]
    with pytest.raises(ValueError, match="--decimal"):
        read("a,b\n" + rows[0])


def test_a_row_of_totals_is_refused(read):
    text = "id,a,b\n" + "".join(f"p{k},{k},0.5\n" for k in range(12))
    with pytest.raises(ValueError, match="Line 14 holds the sums"):
        read(text + "Total,66,6\n", drop=["id"])
    assert len(read(text + "p12,66,0.5\n", drop=["id"])) == 13
    assert len(read(text + "p12,inf,inf\np13,-inf,0\np14,inf,inf\n", drop=["id"])) == 15


def test_late_decimal_comma(read):
    assert read("a;b\n" + "1;2\n" * 300 + "1;2,5\n").b.sum() == 602.5


def test_na_is_a_level_among_text_and_missing_among_numbers(read):
    text = "region,treatment,dose\nNA,None,1\nEU,drug,NA\n"
    with pytest.warns(UserWarning, match="'NA' at line 2, which is read as a level"):
        table = read(text)
    assert table.region.tolist() == ["NA", "EU"]
    assert table.treatment.tolist() == ["None", "drug"]
    assert table.dose.isna().tolist() == [False, True]
    assert read(text, missing=["NA"]).region.isna().tolist() == [True, False]


def test_a_stray_word_is_refused_with_its_line_once_the_column_is_used(read):
    table = read("Title\n\n" + CLEAN.replace("33", "about 33"))
    with pytest.raises(ValueError, match=r"'age' looks numeric.*'about 33' at line 5"):
        Terms.learn(table)


def test_second_file_takes_the_first_files_spelling(read):
    first = read("Race,ward\nwhite,01\nblack,A\n")
    second = read("WARD ;race;new\n01;WHITE;1\n01;green;2\n", like=first)
    assert second.to_dict("list") == {"ward": ["01", "01"], "Race": ["white", "green"]}


def test_find_name():
    names = ["x", "X", "Weight"]
    assert [find_name(name, names, "--drop") for name in ("x", "X", " weight")] == ["x", "X", "Weight"]
    with pytest.raises(ValueError, match="nearest is 'Weight'"):
        find_name("wieght", names, "--drop")


def test_a_workbook_that_is_none(tmp_path):
    pytest.importorskip("openpyxl")
    (tmp_path / "data.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match="no Excel workbook"):
        read_table(tmp_path / "data.xlsx")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta"])
def test_missing_file(tmp_path, suffix):
    with pytest.raises(ValueError, match="No such file"):
        read_table(tmp_path / f"absent.{suffix}")


@pytest.mark.parametrize("name", ["birthwt.csv", "bardet.csv"])
def test_public_data_match_pandas(shared, name):
    path = shared / "data" / name
    assert_frame_equal(read_table(path).reset_index(drop=True), pd.read_csv(path))


@pytest.mark.parametrize(
    "name", ["aligned.dat", "r_write_table.txt", "resampled_row_names.csv", "tabs_and_spaces.dat"]
)
def test_one_table_saved_in_several_ways(shared, name):
    table = read_table(shared / "files" / name).reset_index(drop=True)
    assert_frame_equal(table, pd.read_csv(shared / "files" / "clean.csv"))


def test_tiny_numbers_keep_their_digits(read):
    for text in "a,b\n1,0.00000000000000001234567\n", "a;b\n1;0,00000000000000001234567\n":
        assert read(text).b.tolist() == [1.234567e-17]


def test_rows_are_known_by_their_first_line(read):
    assert read('Title\na,b,c\n1,"x\n\ny",2\n\n,,\n3,z,\n').index.tolist() == [3, 8]


def test_spaces_in_one_column_of_text_separate_nothing(read):
    assert read("city\nNew York\nSan Jose\n").city.tolist() == ["New York", "San Jose"]


def test_repeated_row_numbers_are_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="left out as row numbers"):
        assert read(",a,b\n7,1,2\n7,1,2\n0,3,4\n").columns.tolist() == ["a", "b"]


def test_truth_values_with_gaps_stay_truth_values(read):
    assert read("a,b\n1,TRUE\n2,NA\n3,FALSE\n").b.tolist() == [True, pd.NA, False]


@pytest.mark.parametrize(
    ("suffix", "writer", "library"),
    [("xlsx", "to_excel", "openpyxl"), ("parquet", "to_parquet", "pyarrow"), ("dta", "to_stata", "pandas")],
)
def test_other_formats_by_extension(tmp_path, suffix, writer, library):
    pytest.importorskip(library)
    path, frame = tmp_path / f"data.{suffix}", pd.DataFrame(EXPECTED).assign(code=[10, 2, -9])
    getattr(frame, writer)(path, **{"write_index" if suffix == "dta" else "index": False})
    assert_frame_equal(read_table(path).reset_index(drop=True), frame, check_dtype=False)
    table = read_table(path, factors=["code"], missing=["-9"], drop=["age"])
    assert table.code.cat.categories.tolist() == ["2", "10"]
    assert table.isna().sum().to_dict() == {"race": 0, "weight": 0, "code": 1}
    assert read_table(path, like=table[["code"]]).code.tolist() == ["10", "2", "-9"]


def test_a_sheet_with_a_title_keeps_its_row_numbers(tmp_path):
    pytest.importorskip("openpyxl")
    rows = [["Births", None], [None, None], ["age", "region"], [19, "north\nhill"], [33.125, "None"]]
    pd.DataFrame(rows).to_excel(tmp_path / "data.xlsx", header=False, index=False)
    table = read_table(tmp_path / "data.xlsx")
    assert table.to_dict() == {"age": {4: 19, 5: 33.125}, "region": {4: "north hill", 5: "None"}}


@pytest.mark.parametrize(("suffix", "extra"), [("xlsx", "excel"), ("parquet", "parquet")])
def test_a_missing_library_is_named_by_its_extra(tmp_path, monkeypatch, suffix, extra):
    def absent(*_, **__):
        raise ImportError

    monkeypatch.setattr(pd, f"read_{extra}", absent)
    (tmp_path / f"data.{suffix}").touch()
    with pytest.raises(ValueError, match=rf"structsparse\[{extra}\]"):
        read_table(tmp_path / f"data.{suffix}")
