import gzip
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from pyda import PydaError, PydaWarning, read_data
from pyda.data.files import Notes, ReadOptions, detect_layout, lines, read_blocks, read_described
from pyda.data.files.columns import to_frame

CLEAN = "especie,largo,n\naño,5.1,3\naño,-4.9,1\nNone,1234.5,NA\nniño,,2\nniño,0.25,7\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = pd.DataFrame(
    {
        "especie": ["año", "año", "None", "niño", "niño"],
        "largo": [5.1, -4.9, 1234.5, np.nan, 0.25],
        "n": [3, 1, np.nan, 2, 7],
    }
)
SAME = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",,", ",NA,").replace(",", " \t ").replace("\n", " \n "),
    "single spaces": CLEAN.replace(",,", ",NA,").replace(",", " ").replace("\n", "\r\n"),
    "a last space": CLEAN.replace(",,", ",NA,").replace(",", " ").removesuffix("\n") + " ",
    "aligned and quoted": CLEAN.replace(",,", ",NA,").replace(",", "  ").replace("None", '"None"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": EUROPEAN.replace(";", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "full width": CLEAN.replace("5.1", "５．１").replace("None", "Ｎｏｎｅ"),
    "sep line": "\ufeffsep=;\n" + EUROPEAN,
    "titles": "Medidas, 2024;;\nAutor:;Ana;\n;;\n" + EUROPEAN,
    "comments": "# made by hand\n# x, y\n" + CLEAN,
    "long preamble": "Key one: value\n" * 12 + EUROPEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "footnote": CLEAN + ",,\nSource: field notes,,\n",
    "empty rows": CLEAN.replace("None", "\n,,\n  \nNone") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "named empty column": HEADER + ",notes\n" + BODY.replace("\n", ",\n"),
    "separator after data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , ").replace("None", "\xa0None"),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u202f234,5").replace("-", "−"),
    "spreadsheet errors": CLEAN.replace("NA", "#DIV/0!").replace(",,", ",n/a,"),
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(write, form):
    assert_frame_equal(read_data(write(SAME[form])), EXPECTED)


@pytest.mark.parametrize("form", SAME)
def test_blocks_give_the_same_result(write, form):
    path = write(SAME[form])
    layout = detect_layout(path, ReadOptions(), Notes())
    for size in (None, 40):
        tables = read_blocks(path, layout, Notes(), size)
        table = pa.concat_tables(tables, promote_options="permissive")
        assert_frame_equal(to_frame(table, layout.columns), EXPECTED)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "Total,1234.95,13\n", "'Total' below the data"),
        (f"{HEADER}\n,cm,(count)\n{BODY}", "line 2 .* units"),
        (f"{HEADER}\n-,-,-\n{BODY}", "line 2 .* units"),
        (f"Insect,Measures,\n{CLEAN}", "Skipped 1 line"),
        (CLEAN.replace(",NA", ""), "line 4 has fewer than 3 cells"),
    ],
)
def test_a_guess_is_announced(write, text, words):
    with pytest.warns(PydaWarning, match=words):
        assert_frame_equal(read_data(write(text)), EXPECTED)


def test_a_class_may_be_called_total(write):
    assert len(read_data(write("g,x\ntotal,1.5\npartial,2.5\ntotal,3.5\n"))) == 3


def test_a_row_of_nas_is_data(write):
    assert read_data(write("x,y\n1.5,2\nNA,NA\n,\n3,4\n"))["y"].isna().tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "words", "names"),
    [
        ("x,g\n1,a\n2,a\nx,g\n3,b\n4,b\n", "'x' in data row 3", ["x", "g"]),
        ("g,x\na,?\nb,low\na,1\nb,2\na,3\nb,4\n", "in data row 1", ["g", "x"]),
        ('"a,g"\n"1.5,x"\n"2.5,y"\n', "only one column", ["a,g"]),
        (BODY, "looks like data", ["V1", "V2", "V3"]),
        ("g,400,410\na,.1,.2\na,.3,.1\nb,.2,.2\nb,.5,.1\n", "as column names", ["g", "400", "410"]),
        ("0,1,2\n.1,.5,.2\n.3,.1,.8\n", "as column names", ["0", "1", "2"]),
        ("x,x,x.1\n1,2,3\n", "more than one column is named 'x'", ["x", "x.2", "x.1"]),
        ("g,A,,B,\n,l,w,l,w\na,1,2,3,4\nb,3,4,5,6\n", "Skipped", ["g", "A l", "A w", "B l", "B w"]),
    ],
)
def test_column_names(write, text, words, names):
    with pytest.warns(PydaWarning, match=words):
        assert list(read_data(write(text))) == names


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("g\na b\nc\nc\n", {"g": ["a b", "c", "c"]}),
        ("x,y\n1.234,2.345\n", {"x": [1.234], "y": [2.345]}),
        ('"a\nb",g\n1,"c\nd"\n2,5" e\n', {"a b": [1, 2], "g": ["c\nd", '5" e']}),
        (
            "a,b,sex\ntrue,T,F\nFALSE,F,F\n",
            {"a": [True, False], "b": [True, False], "sex": ["F"] * 2},
        ),
        ("# of legs,g\n4,a\n6,b\n", {"# of legs": [4, 6], "g": ["a", "b"]}),
        ("g,x\na b c,1\nd,2\na b c,\n", {"g": ["a b c", "d", "a b c"], "x": [1, 2, np.nan]}),
        ("Key one: value\n" * 9 + "x;g\n1,5;a\n2,5;b\n", {"x": [1.5, 2.5], "g": ["a", "b"]}),
        ("# x y\n1 2.5\n3 4.5\n", {"x": [1, 3], "y": [2.5, 4.5]}),
        ("g,2019,age\na,1,5\na,2,6\n", {"g": ["a", "a"], "2019": [1, 2], "age": [5, 6]}),
        ("g,x\ninf,1\nsup,2\nnull,3\n", {"g": ["inf", "sup", "null"], "x": [1, 2, 3]}),
        ("a,b\nu,v\nw,v\n", {"a": ["u", "w"], "b": ["v", "v"]}),
    ],
)
def test_small_tables(write, text, columns):
    assert_frame_equal(read_data(write(text)), pd.DataFrame(columns))


def test_a_comma_before_three_digits_is_not_guessed(write):
    path = write('x,g\n"1,234",a\n"2,500",b\n')
    with pytest.raises(PydaError, match="'1,234' in column 'x' is 1.234 with dec=','"):
        read_data(path)
    assert read_data(path, dec=",")["x"].tolist() == [1.234, 2.5]
    assert read_data(path, dec=".")["x"].tolist() == [1234, 2500]
    with pytest.warns(PydaWarning, match="'1,234' in column 'x'"):
        assert read_data(write("x;g\n1,234;a\n"))["x"].tolist() == [1.234]


def test_a_stray_cell_is_named_with_its_remedy(write):
    path = write("x,g\n1.5,a\n?,a\n2.5,b\n3.5,NA\n")
    with pytest.warns(PydaWarning, match=r"'x'.*'\?' in data row 2.*na_strings=\['NA', '\?'\]"):
        assert read_data(path)["x"].tolist() == ["1.5", "?", "2.5", "3.5"]
    frame = read_data(path, na_strings="?")
    assert (frame["x"].sum(), frame["g"].iloc[-1]) == (7.5, "NA")


def test_labels_that_differ_in_case_are_named(write):
    with pytest.warns(PydaWarning, match="'Setosa' and 'setosa'"):
        read_data(write("g,x\nSetosa,1\nsetosa,2\n"))
    assert read_data(write("g,x\nAA,1\nAa,2\naa,2\n"))["g"].tolist() == ["AA", "Aa", "aa"]


def test_a_full_width_mark_may_stand_for_missing(write):
    assert read_data(write("x,g\n1.5,a\n－,a\n2.5,b\n"), na_strings="－")["x"].sum() == 4


def test_a_no_break_space_makes_no_other_label(write):
    assert read_data(write("g,x\nRío alto,1\nRío\xa0alto,2\n"))["g"].tolist() == ["Río alto"] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["€", "²", "É", "½", "°C", "Größe"])
def test_symbols_do_not_mislead_about_the_encoding(write, encoding, word):
    frame = read_data(write(f"{word},x\n{word},1.5\nb,2.5\n".encode(encoding)), header=True)
    assert frame[word].tolist() == [word, "b"]


def test_the_encoding_is_judged_on_whole_characters(write, monkeypatch):
    monkeypatch.setattr(lines, "_ENCODING_BYTES", 6)
    assert read_data(write("x,gañán\n1.5,a\n")).columns[1] == "gañán"
    assert read_data(write("x,gaañ\n1.5,a\n")).columns[1] == "gaañ"


def test_bytes_of_another_encoding_far_down_are_named(write, monkeypatch):
    monkeypatch.setattr(lines, "HEAD_BYTES", 4096)
    monkeypatch.setattr(lines, "_ENCODING_BYTES", 4096)
    with pytest.raises(PydaError, match="is not UTF-8 text. Give encoding="):
        read_data(write(("x,g\n" + "1.5,a\n" * 3000 + "2.5,niño\n").encode("cp1252")))


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "is empty"),
        ("x,y\n", {}, "no rows of data"),
        (CLEAN.replace("0.25", "0,25"), {}, "line 6 did not have 3 elements but 4"),
        ('x,g\n1,a\n2,"b\n3,c\n4,d\n', {}, "quote .* line 3"),
        ("x,y\n1.5,2,a\n2.5,3,b\n", {}, "more columns than column names"),
        (CLEAN.encode("cp1252"), {"encoding": "utf8"}, "not utf-8 text"),
        (CLEAN.encode("utf-16-le"), {}, "encoding='utf-16-le'"),
        (CLEAN, {"skip": 99}, "after skip=99"),
        (CLEAN, {"skip": -1}, "invalid 'skip'"),
        (CLEAN, {"sep": ";;"}, "invalid 'sep'"),
        (CLEAN, {"encoding": "klingon"}, "invalid 'encoding'"),
        (CLEAN, {"sheet": 1}, "'sheet' cannot apply"),
        (CLEAN, {"row_names": "Especie"}, "Did you mean 'especie'"),
        (CLEAN, {"decimal": ","}, "unused argument"),
    ],
)
def test_refusals(write, content, options, words):
    with pytest.raises(PydaError, match=words):
        read_data(write(content), **options)


def test_paths(write, tmp_path):
    assert_frame_equal(read_data(write(gzip.compress(CLEAN.encode()), "a.csv.gz")), EXPECTED)
    assert_frame_equal(read_data(write(gzip.compress(CLEAN.encode()), "B.CSV.GZ")), EXPECTED)
    assert_frame_equal(read_data(write(EXPECTED.to_parquet(), "a.parquet.gz")), EXPECTED)
    assert_frame_equal(read_data(write(CLEAN, "export.xls")), EXPECTED)
    with pytest.raises(PydaError, match="Did you mean 'export.xls'"):
        read_data(tmp_path / "export.xlsx")
    with pytest.raises(PydaError, match="folder"):
        read_data(tmp_path)


def test_the_description_gives_options_that_read_the_same(write):
    path = write(("Título\n\n" + EUROPEAN).encode("cp1252"))
    reading = read_described(path, ReadOptions())
    assert str(reading).splitlines() == [
        "5 rows and 3 columns.",
        "Text in Windows-1252, separated by semicolons, with decimal commas.",
        "Skipped 2 lines above the table, from 'Título'.",
    ]
    assert (reading.used.sep, reading.used.dec, reading.used.skip) == (";", ",", 2)
    assert_frame_equal(read_data(path, **reading.used.given()), EXPECTED)


def test_what_lies_beyond_the_head(write, monkeypatch):
    monkeypatch.setattr(lines, "HEAD_BYTES", 4096)
    start = "n;x;late;g\n" + "3;2;;a\n" * 3000
    frame = read_data(write((start + "2,5;0,125;7;niño\n").encode("cp1252")))
    assert frame.iloc[-1].tolist() == [2.5, 0.125, 7, "niño"]
    with pytest.warns(PydaWarning, match="'2.5' in data row 3,001 .* give dec="):
        read_data(write(start + "2.5;1;;b\n"))
    with pytest.warns(PydaWarning, match=r"'\?' in data row 3,001"):
        read_data(write(start + "1;2;;b\n".replace("2", "?") + "1;3;;b\n1;4;;b\n"))
    path = write(start + "1;2;3;b;c\n")
    with pytest.raises(PydaError, match="line 3,002"):
        list(read_blocks(path, detect_layout(path, ReadOptions(), Notes()), Notes(), 5000))


@pytest.mark.parametrize("cell", ["a\nb", "a\n1,b"])
def test_line_breaks_in_cells_across_arrows_blocks(write, monkeypatch, cell):
    monkeypatch.setattr(lines, "HEAD_BYTES", 4096)
    monkeypatch.setattr(lines, "_ARROW_BLOCK_BYTES", 1)
    frame = read_data(write("x,g\n" + f'1.5,"{cell}"\n' * 5000))
    assert frame.to_numpy().tolist() == [[1.5, cell]] * 5000


@pytest.mark.parametrize("line", ["1.5;2;a", "a;1.5;2", "1.5 2 a,,"])
def test_a_malformed_first_line_is_not_units(write, line):
    reading = read_described(write(f"x,y,g\n{line}\n" + "2.5,3,b\n3.5,1,a\n" * 3), ReadOptions())
    assert len(reading.frame) == 7
    assert f"'{line.rstrip(',')}' in data row 1" in reading.doubts[-1]


@pytest.mark.parametrize(
    "cells", [["?" if i % 3 else i % 11 + 0.5 for i in range(60)], ["?"] * 1500 + [*range(1000)]]
)
def test_measurements_that_are_mostly_stray_cells_are_named(write, cells):
    with pytest.warns(PydaWarning, match="column 'x' is read as text, because '[?]'"):
        read_data(write("x,y\n" + "".join(f"{cell},0.5\n" for cell in cells)))


def test_row_names_by_number(write):
    path = write("x,1,g\n1.5,7,a\n2.5,9,b\n")
    names = [read_data(path, header=True, row_names=n).index.name for n in (1, "1", 3, "3")]
    assert names == ["x", "1", "g", "g"]
    for number in (0, 4):
        with pytest.raises(PydaError, match=f"no column {number}.*numbered from 1"):
            read_data(path, row_names=number)


@pytest.mark.parametrize("header", [0, 1])
def test_a_number_is_no_header(write, header):
    with pytest.raises(PydaError, match="give True or False"):
        read_data(write(CLEAN), header=header)


def test_whole_row_names_are_told_from_positions(write):
    index = read_data(write('"","x"\n"51",1.5\n"52",2.5\n"101",3.5\n')).index
    assert (index.name, index.tolist()) == ("", [51, 52, 101])


def test_single_quotes_and_comments_between_white_space(write):
    text = (
        "# Ana's plants\nx 'the group' # names\n1.5 'a b'\n# second day, 5\" of rain\n"
        "2.5 o'clock # late\n#\n#N/A '# c'\n3.5 \"'d' # e\"\n"
    )
    groups = ["a b", "o'clock", "# c", "'d' # e"]
    expected = pd.DataFrame({"x": [1.5, 2.5, np.nan, 3.5], "the group": groups})
    assert_frame_equal(read_data(write(text)), expected)
