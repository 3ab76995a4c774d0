import bz2
import gzip
import io
import lzma
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.errors import FixInputError, FixSettingsError
from worker.files import delimited
from worker.files.layout import Columns
from worker.files.table import open_table

CLEAN = "id,x,y,label\n007,1.5,-2.25,a\n008,3.5,1234.5,b\n009,5.5,6,a\n"
POINTS = [[1.5, -2.25], [3.5, 1234.5], [5.5, 6]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NOON = 1_706_702_400_000  # 2024-01-31 12:00 UTC


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "capitals": CLEAN.replace("id", "ID").replace("label", "Label"),
    "comment": "# a, b, c, d\n" + CLEAN,
    "title": "Readings\n\n" + CLEAN,
    "export details": "Readings,,,\nRows,3,,\n" + CLEAN,
    "decimal commas": GERMAN,
    "decimal commas under a title": "Readings, north\n\n" + GERMAN,
    "tabs under a title": "Readings, north\n" + GERMAN.replace(";", "\t"),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_way_a_table_is_saved_changes_nothing(read, content):
    result = read(content)
    assert (result.table.features, result.table.left_out) == (["x", "y"], [])
    assert (result.points, result.rejects) == (POINTS, [])
    assert (result.rows.ids, result.rows.labels) == (["007", "008", "009"], ["a", "b", "a"])
    assert result.rows.keys is result.rows.timestamps is result.table.rows.time_span is None


def test_a_path_is_only_a_path_and_its_folder_stays_clean(read, tmp_path):
    name = "it's [a]*.CSV.GZ"
    assert read(gzip.compress(CLEAN.encode()), name).points == POINTS
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("content", ["1.5,2.5\n3.5,4\n", "1,5;2,5\n3,5;4\n", "T\n1,5;2,5\n3,5;4\n"])
def test_a_table_without_a_header_keeps_its_first_row(read, content):
    result = read(content)
    assert (result.table.features, result.points) == (
        ["column1", "column2"],
        [[1.5, 2.5], [3.5, 4]],
    )


@pytest.mark.parametrize("first", ["n/a,2", "1", "1,2,3"])
def test_a_bad_first_row_is_not_taken_for_a_header(read, first):
    result = read(f"{first}\n3,4\n5,6.5\n")
    assert (result.points, result.rejects[0][0]) == ([[3, 4], [5, 6.5]], 1)


@pytest.mark.parametrize("separator", ";\t")
def test_commas_in_numbers_and_labels_are_not_separators(read, separator):
    result = read("Title\nx;label\n0,5;a, b\noops\n1,5;a, b\n".replace(";", separator))
    assert (result.points, result.rejects) == ([[0.5], [1.5]], [(4, None)])


def test_a_row_index_and_text_are_left_out(read):
    result = read(",0,1,note,label\n0,5,6,hi,a\n1,7,8,ho,b\n")
    assert (result.table.features, result.table.left_out) == (["0", "1"], ["column1", "note"])


def test_columns_can_be_named(read):
    content = "a,it's,Kind,host,n\n1,2,01,0.10,5\n3,4,,0.20,6\n"
    result = read(content, features=["it's", "A"], label="kind", key="host")
    assert (result.table.features, result.table.left_out) == (["it's", "a"], ["n"])
    assert result.points == [[2, 1], [4, 3]]
    assert (result.rows.labels, result.rows.keys) == (["01", None], ["0.10", "0.20"])


def test_an_unknown_column_is_refused_with_the_known_ones(read):
    with pytest.raises(FixSettingsError, match=r"no column 'z'.*'id', 'x', 'y', 'label'"):
        read(CLEAN, key="z")


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_numbers_are_exact(read, separator, decimal):
    random = np.random.default_rng(0)
    points = (random.normal(size=(300, 2)) * 10.0 ** random.integers(-300, 300, (300, 2))).tolist()
    content = f"x{separator}y\n" + "".join(f"{x!r}{separator}{y!r}\n" for x, y in points)
    assert read(content.replace(".", decimal)).points == points


@pytest.mark.parametrize("cell", ["", "oops", "NaN", "inf", "1e999", "#DIV/0!", "(2)", '"1,5"'])
def test_a_bad_cell_rejects_its_row_and_keeps_its_column(read, cell):
    result = read(f'x,y,label\n1,2.5,"two\nlines"\n\n3,{cell},b\n5,6.5,c\n')
    assert (result.points, result.rejects) == ([[1, 2.5], [5, 6.5]], [(5, "y")])
    assert str(result.table.rejects.first[0]).startswith("line 5, column 'y': ")


def test_short_long_and_total_rows_are_rejected(read):
    result = read(CLEAN + "010,1\n011,1,2,a,b\nTotal,10.5,1238.25,\n")
    assert (result.points, result.rejects) == (POINTS, [(5, None), (6, None), (7, None)])


def test_every_reject_is_counted_and_the_first_are_kept(read):
    result = read("x,y\n" + "1,2\n" * 2000 + "1,bad\n" * 30)
    assert result.table.rejects.counts == {"not_a_number": 30}
    assert result.rejects == [(line, "y") for line in range(2002, 2022)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (",,\n", "empty"),
        ("x,y\n", "no valid row"),
        ("x,y\n1,\n,2\n", "no valid row: line 2, column 'y'"),
        ("x,y\na,b\nc,d\n", "no numeric column"),
        ("x y\n1 100\n2 200\n", "parted by spaces"),
        ("[0, 0.5, 2]\n[1, 0.5, 2]\n", "not a JSON object"),
        ("x,x\n1,2\n", "2 columns are called 'x'"),
        ('x,label\n1,"a\n2,b\n3,c\n', "line 2: check the quotes"),
        ("x;y\n1;1,234\n2;5,678\n", "line 2: '1,234' could hold"),
        ("x\n1,5\n2,5\n", "'1,5' could be one number or two"),
        ("x;y\n1,5;1.234\n", "line 2: '1.234' could hold"),
        ("x,timestamp\n1,01/02/2024\n", "line 2: '01/02/2024' could start"),
        ("x,label\n1,é\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_file_is_refused_in_one_line_that_names_the_cause(read, content, cause):
    with pytest.raises(FixInputError, match=rf"^.*table\.csv: .*{cause}.*\Z"):
        read(content)


def test_unreadable_files_are_refused(read, tmp_path):
    with pytest.raises(FixInputError, match="cannot read"):
        read(gzip.compress(CLEAN.encode())[:-10], "cut.csv.gz")
    for path, cause in [(tmp_path / "absent.csv", "No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(FixInputError, match=cause), open_table(path, Columns()):
            pass


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T12:00:00Z",
        "2024-01-31 14:00:00+02:00",
        "2024-01-31 07:00:00 -0500",
        "2024-01-31 12:00:00.000 UTC",
        "2024/1/31 12:00",
        "31/01/2024 12:00",
        "1/31/2024 12:00:00 PM",
        "31.01.2024 12:00",
        "31-Jan-2024 12:00",
        "January 31, 2024 12:00",
        "1706702400",
        "1706702400000",
        "1706702400000000",
        "1706702400000000000",
    ],
)
def test_times_in_any_spelling(read, text):
    assert read(f'x,Timestamp\n1,"{text}"\n').rows.timestamps.tolist() == [NOON]


@pytest.mark.parametrize("text", ["", "soon", "2024-02-30", "24-01-31", "1e21"])
def test_a_bad_time_rejects_its_row(read, text):
    assert read(f"x,timestamp\n1,2024-01-31\n2,{text}\n").rejects == [(3, "timestamp")]


@pytest.mark.parametrize("text", ["45322.5", "20240131"])
def test_dates_written_as_numbers_are_not_taken_for_seconds(read, text):
    with pytest.raises(FixInputError, match=f"{text} could be seconds or"):
        read(f"x,timestamp\n1,{text}\n")


def test_a_late_date_settles_the_order_of_day_and_month(read):
    result = read("x,timestamp\n" + "1,02/01/2024 12:00\n" * 2000 + "1,01/31/2024 12:00\n")
    assert (result.rows.timestamps[0], result.table.rows.time_span[0]) == (NOON + 86_400_000, NOON)


def test_batches_keep_file_order_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    path = tmp_path / "long.csv"
    path.write_text("id,x,timestamp\n" + "".join(f"r{n},{n},{50_000 - n}\n" for n in range(50_000)))
    with open_table(path, Columns()):  # loads whatever is loaded on first use
        tracemalloc.start()
    try:
        with open_table(path, Columns()) as table:
            starts = [(rows.ids[0], rows.points[0, 0], rows.offsets[0]) for rows in table.rows]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert starts == sorted(((f"r{n}", n, n) for _, _, n in starts), key=lambda each: each[1])
    assert (len(starts) > 20, table.rows.count, table.rows.time_span[0]) == (True, 50_000, 1000)
    assert peak < 2_000_000


@pytest.mark.parametrize("name", ["uci/iris.csv", "uci/cnae9.csv", "large/letter.csv.gz"])
def test_public_data_sets_read_as_numpy_reads_them(read, shared_data, name):
    cells = np.loadtxt(shared_data / name, dtype=object, delimiter=",", skiprows=1)
    rows = read((shared_data / name).read_bytes()).rows
    assert np.array_equal(rows.points, cells[:, :-1].astype(float))
    assert rows.labels == cells[:, -1].tolist()


ODD_NUMBERS = [
    "",
    " 7 ",
    "+1",
    "1e3",
    ".5",
    "5.",
    "nan",
    "inf",
    "1_0",
    "0x1",
    '"2.5"',
    ' "2"',
    "1,5",
    "true",
]
ODD_TEXTS = [
    "",
    " a ",
    '"a;b"',
    ' "a"',
    '"a""b"',
    '"a\nb"',
    '5"',
    "Total",
    "\N{NO-BREAK SPACE}a",
    "é",
]
ODD_TIMES = [
    "",
    "1706702400.5",
    "1706702400000",
    "2024-01-31",
    "2024-01-31 12:00:00.0005",
    "2024-01-31T12:00Z",
    "2024-01-31T12:00:00+02:00",
    "2024-01-31T24:00:00",
    "0001-01-01",
    "nan",
]


def mostly(usual, odd):
    return st.sampled_from([usual] * 3 * len(odd) + odd)


@given(
    st.lists(
        st.tuples(
            mostly("a", ODD_TEXTS), mostly("2", ODD_NUMBERS), mostly("1706702400", ODD_TIMES)
        ),
        max_size=8,
    ),
    st.sampled_from([1, 40, 1000]),
)
def test_the_fast_way_gives_what_the_careful_one_does(read, rows, block):
    content = (
        "label;x;timestamp\n"
        + "b;1;1706702400\n" * 9
        + "".join(";".join(row) + "\n" for row in rows)
    )

    def outcome():
        try:
            result = read(content)
        except FixInputError as error:
            return str(error)
        return vars(result.rows), result.table.rejects

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        fast = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "parse_plain", lambda *_: None)
        np.testing.assert_equal(fast, outcome())


def test_a_clean_file_never_takes_the_careful_way(read, monkeypatch):
    monkeypatch.delattr(delimited.Parser, "parse")
    assert read('id;x;timestamp\n"a";1,5;2024-01-31T12:00:00Z\n').rows.timestamps.tolist() == [NOON]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, bytes])
def test_standard_input_may_be_compressed(monkeypatch, compress):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(compress(CLEAN.encode()))))
    with open_table(Path("-"), Columns()) as table:
        assert [rows.points.tolist() for rows in table.rows] == [POINTS]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_damage_to_a_compressed_file_is_named(read, compress):
    whole = compress(CLEAN.encode() * 50)
    with pytest.raises(FixInputError, match="cannot read the file"):
        read(whole[:20] + b"\xff" * 20 + whole[40:])


def test_gaps_are_filled_only_when_asked_and_offsets_count_rejected_rows(read):
    content = "x,y\n1,2\n,3\n\n4,NA\n5,oops\n6,7\n"
    assert read(content).rows.offsets.tolist() == [0, 4]
    assert read(content, fill=0).points == [[1, 2], [0, 3], [4, 0], [6, 7]]
    assert read(content, fill={"y": -1}).points == [[1, 2], [4, -1], [6, 7]]
    with pytest.raises(FixSettingsError, match="fill names 'z', but the features are x, y"):
        read(content, fill={"z": 0})


def test_a_column_of_mostly_gaps_is_left_out_unless_gaps_are_filled(read):
    content = "x,note\n1,7\n" + "2,\n" * 9
    assert (read(content).table.left_out, len(read(content).points)) == (["note"], 10)
    assert read(content, fill=0).points[:2] == [[1, 7], [2, 0]]
    assert "Most rows were rejected" in read(content, features="x,note").table.doubts[0]


def test_signs_of_a_misreading_are_named(read):
    rows = "".join(f"1,{n},{NOON - n}\n" for n in range(20))
    first, second = read("x,Class,timestamp\n" + rows).table.doubts
    assert ("name it with --label" in first, "from new to old" in second) == (True, True)
