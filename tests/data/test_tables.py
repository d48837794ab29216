import csv

import numpy as np
import pandas as pd
import pytest

from data.layouts import GROUPS, LABELS, MATRICES, NUMBERS, SIGNALS, table
from data.samples import covariances, mentions, settings, two_classes
from spdcore.data import AmbiguousDataError, inspect_dataset, read_dataset
from spdcore.errors import DataError

FRAME = table(label=LABELS)
CLEAN = FRAME.to_csv(index=False)
BARE = FRAME.to_csv(index=False, header=False)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")
LINES = CLEAN.splitlines()
ROWS = MATRICES.reshape(12, 9)

SPELLINGS = {
    "clean": CLEAN,
    "no header": BARE,
    "no header, label first": FRAME.iloc[:, [9, *range(9)]].to_csv(index=False, header=False),
    "title": "Covariances, 2024 export\n\n" + CLEAN,
    "title padded by a spreadsheet": "Covariances" + "," * 9 + "\n" + "," * 9 + "\n" + CLEAN,
    "title and no header": "Covariances of run 3\n" + BARE,
    "comments": "# exported 2024-01-01\n# by hand\n" + CLEAN,
    "commented header": "# " + FRAME.iloc[:, [9, *range(9)]].to_csv(index=False),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs with decimal commas": GERMAN.replace(";", "\t"),
    "all at once": "\ufeffMessung 1, Labor\r\n;;;\r\n" + GERMAN.replace("\n", "\r\n\r\n"),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "byte order mark": "\ufeff" + CLEAN,
    "byte order mark, no header": "\ufeff" + BARE,
    "empty rows": "\n".join([*LINES[:4], "", "," * 9, "  ", *LINES[4:], "", ",,"]),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "separator line": "sep=;\n" + GERMAN,
    "typographic minus": CLEAN.replace("-", "−"),
    "pandas' index": FRAME.to_csv(),
    "pandas' column numbers": pd.DataFrame(np.c_[ROWS, NUMBERS]).to_csv(index=False),
    "pandas' numbers and index": pd.DataFrame(ROWS).assign(label=LABELS).to_csv(),
    "unknown name for the labels": table(hand=NUMBERS).to_csv(index=False),
    "further columns": FRAME.assign(remark="ok", weight=ROWS[:, 0] + 0.1).to_csv(index=False),
    "columns in reverse": FRAME.iloc[:, ::-1].to_csv(index=False),
    "ids and time stamps": table(label=LABELS, id=range(12), time=1.7e9 + np.arange(12) / 3)
    .iloc[:, [10, 0, 1, 2, 11, *range(3, 10)]]
    .to_csv(index=False),
    "many further columns": FRAME.assign(**dict.fromkeys("pqrstu", ROWS[::-1, 0])).to_csv(),
    "a time stamp, no header": table(label=LABELS, t=1.7e9 + np.arange(12) / 3).to_csv(
        index=False, header=False
    ),
    "totals": CLEAN + ",".join(map(str, ROWS.sum(axis=0))) + ",Total\n",
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **values):
        (tmp_path / "data.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_dataset(tmp_path / "data.csv", settings(**values))

    return read_text


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_as_the_clean_file(spelling, read):
    dataset = read(SPELLINGS[spelling])
    np.testing.assert_array_equal(dataset.X, MATRICES)
    assert list(dataset.y) == list(LABELS)
    assert dataset.groups is None


@pytest.mark.parametrize("size", range(2, 11))
@pytest.mark.parametrize("packing", ["full", "upper", "lower"])
@pytest.mark.parametrize("label_first", [True, False])
def test_bare_numbers_of_any_size(size, packing, label_first, read):
    """Widths coincide: 36 is a 6×6 matrix or an 8×8 triangle, and 10 is 9 + 1 or a triangle."""
    X = covariances(two_classes(count=12, channels=size, seed=size)[0])
    indices = {"upper": np.triu_indices, "lower": np.tril_indices}
    rows = X.reshape(12, -1) if packing == "full" else X[:, *indices[packing](size)]
    rows = np.c_[NUMBERS, rows] if label_first else np.c_[rows, NUMBERS]
    dataset = read(pd.DataFrame(rows).to_csv(index=False, header=False))
    np.testing.assert_array_equal(dataset.X, X)
    assert list(dataset.y) == list(LABELS)


def test_labels_stay_text(read):
    names = ["na", "none", "007", "=1+1", "a,b", "é"] * 2
    text = table(label=names).to_csv(index=False).replace("é", "e\u0301", 1)
    assert list(read(text).y) == names


def test_thousands_separators(read):
    for text in ('a,b,c,label\n"1,234.5",0.5,2,x\n3,0.25,2,y', "1.234,5;0,5;2;x\n3;0,25;2;y"):
        np.testing.assert_array_equal(read(text).X[:, 0], [[1234.5, 0.5], [3, 0.25]])


def test_a_mark_that_could_separate_thousands_needs_the_option(read):
    text = "a;b;c;label\n1.234;2;900;x\n2.500;1;800;y\n"
    with pytest.raises(AmbiguousDataError, match=r"'1\.234'.*data\.read\.decimal"):
        read(text)
    assert read(text, read={"decimal": ","}).X[0, 0, 0] == 1234
    assert read(text, read={"decimal": "."}).X[0, 0, 0] == 1.234


def test_a_triangle_that_fits_both_orders_needs_the_option(read):
    text = "9.5,1,3,3.5,1,9,x\n8.5,1,3,3.5,1,9,y\n"
    with pytest.raises(AmbiguousDataError, match=r"data\.read\.packing to 'upper' or 'lower'"):
        read(text)
    assert list(np.diag(read(text, read={"packing": "lower"}).X[0])) == [9.5, 3, 9]


def test_two_unnamed_columns_of_text_need_the_option(read):
    text = table(a=["l", "r"] * 6, b=["p", "q", "r"] * 4).to_csv(index=False, header=False)
    with pytest.raises(AmbiguousDataError, match=r"data\.read\.labels to '10' or '11'"):
        read(text)
    dataset = read(text, read={"labels": 10, "groups": 11})
    assert (set(dataset.y), set(dataset.groups)) == ({"l", "r"}, {"p", "q", "r"})


@pytest.mark.parametrize("blank", ["", "NaN", "n/a"])
def test_a_row_with_a_missing_value_is_set_aside_by_its_line(blank, read):
    first = ",".join([blank, *LINES[1].split(",")[1:]])
    (fault,) = inspect_dataset(read("\n".join([LINES[0], first, *LINES[2:]]))).set_aside
    assert (fault.index, fault.source, fault.reason) == (0, "line 2", "holds NaN")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "about 2" + ",1" * 9, "line 14 has 'about 2' in column 'c0'"),
        (CLEAN + "1,2,3", "line 14 has 3 fields, where the table has 10"),
        (CLEAN + LINES[1] + ",7", "line 14 has 11 fields"),
        (LINES[0], "no rows of numbers"),
        (FRAME.drop(columns="c4").to_csv(index=False), "8 columns of numbers are neither"),
        (FRAME.assign(c1=0.5).to_csv(index=False), "do not form symmetric"),
        ("age,height,income,label\n" + "41,170,52000,a\n35,181,61000,b\n", "separate measurements"),
    ],
    ids=range(7),
)
def test_faults_are_named(text, message, read):
    with pytest.raises(DataError, match=message):
        read(text)


def test_rows_of_signals(read):
    dataset = read(table(SIGNALS[:, 0], label=LABELS).to_csv(index=False), kind="signals")
    np.testing.assert_array_equal(dataset.X, SIGNALS[:, 0])


@pytest.mark.parametrize("size", [2, 3, 4, 9, 210])
def test_a_file_that_is_one_matrix(size, read):
    X = covariances(two_classes(count=1, channels=size)[0])
    dataset = read(pd.DataFrame(X[0]).to_csv(index=False, header=False))
    np.testing.assert_array_equal(dataset.X, X)


def test_labels_that_differ_only_in_spelling_are_pointed_out(read):
    report = inspect_dataset(read(table(label=["left", "right", "Left"] * 4).to_csv(index=False)))
    assert mentions(report.warnings, "spelling", "'Left' and 'left'")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("names", [("fermé", "ouvert"), ("Größe", "Maß"), ("5 µV – a", "“€”")])
def test_excels_encodings(encoding, names, read):
    text = table(label=names * 6).to_csv(index=False, sep=";", decimal=",")
    assert list(read(text.encode(encoding)).y) == list(names * 6)


def test_a_workbook_reads_as_its_csv_and_several_sheets_need_the_option(tmp_path):
    path, frame = tmp_path / "data.xlsx", table(label=NUMBERS, subject=GROUPS)
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Recorded in May"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="rest", startrow=2, startcol=1, index=False)
    dataset = read_dataset(path)
    np.testing.assert_allclose(dataset.X, MATRICES, rtol=1e-14)
    assert (list(dataset.y), list(dataset.groups)) == (list(LABELS), list(GROUPS))

    with pd.ExcelWriter(path, mode="a") as book:
        frame[:6].to_excel(book, sheet_name="task")
    with pytest.raises(AmbiguousDataError, match=r"data\.read\.samples to 'rest' or 'task'"):
        read_dataset(path)
    assert len(read_dataset(path, settings(read={"samples": "task"}))) == 6


@pytest.mark.parametrize("header", [True, False])
def test_ids_and_time_stamps_are_no_part_of_a_signal(header, read):
    frame = table(SIGNALS[:, 0], label=NUMBERS, when=1.7e9 + np.arange(12) / 3)
    frame.insert(0, "number", np.arange(12)[::-1])
    dataset = read(frame.to_csv(index=False, header=header), kind="signals")
    np.testing.assert_array_equal(dataset.X, SIGNALS[:, 0])
    assert list(dataset.y) == list(LABELS)
    assert mentions(inspect_dataset(dataset).warnings, "Not used", "'when'" if header else "'23'")


def test_measurements_without_names_are_pointed_out(read):
    report = inspect_dataset(read("41,170.5,52000,a\n35,181.5,61000,b\n" * 3))
    assert mentions(report.warnings, "separate measurements", "data.read.packing")
