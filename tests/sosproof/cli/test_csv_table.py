import random

import pytest

from sosproof.algebra import InputError
from sosproof.cli.table import read_table


def read(tmp_path, content, decimal=None, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, **options)
    return table.numbers(table.names, decimal)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\n1.5,-2\n3,1200\n", {}),
        ("\ufeffa,b\r\n1.5,-2\r\n3,1200", {}),
        ("a;b\n1,5;-2\n3;1200\n", {}),
        ("a\tb\n1,5\t\u22122\n3\t1,2E+3\n", {}),
        ('"a","b"\n"1,5", "-2"\n"3",1200\n', {}),
        ("Results, spring;;\n;;\na;b;\n1,5;-2;\n;;\n3;1200;\n\n", {}),
        ("Results\n\n,a,b\n,1.5,-2\n,3,1200\n", {}),
        ("sep=;\na;b\n1.5;-2\n3;1200\n", {}),
        ("Site,North\na,b\n1.5,-2\n3,1200\n", {"skip": 1}),
        ("a|b\n1.5|-2\n3|1200\n", {"delimiter": "|"}),
        ("a;b\n1,500;-2\n3;1200\n", {"decimal": ","}),
        ("a,b\n1.5,-2\n3,1200\n".encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_the_same_table_however_it_was_saved(tmp_path, content, options):
    assert read(tmp_path, content, **options).to_dict("list") == {"a": [1.5, 3], "b": [-2, 1200]}


def test_rows_keep_their_line_numbers(tmp_path):
    assert read(tmp_path, "Title\n\na,b\n1,2\n\n3,4\n").index.tolist() == [4, 6]
    assert read(tmp_path, "1,2\n3,4\n", header=False).to_dict() == {"x1": {1: 1, 2: 3}, "x2": {1: 2, 2: 4}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,\n", "line 3, column 'b': the value is missing"),
        ("a,b\n1,2\n3\n", "line 3, column 'b': the value is missing"),
        ("a,b\n1,cat\n", "'cat' is text"),
        ("a,b\n1,5%\n", "'5%' is not a plain number"),
        ("a,b\n1,1e999\n", "too large"),
        ('a,b\n1,"1,200"\n', "'1,200' can be read two ways"),
        ("a;b\n1;1.200\n", "'1.200' can be read two ways"),
        ("a;b\n1,5;1.200\n", "'1.200' does not fit the decimal mark ','"),
        ("a,b\n1,5,2,5\n", "line 2: 4 cells, but line 1 has 2"),
        ("Site,North\na,b\n1,2\n", "pass --skip 1"),
        ("1,2\n3,4\n", "--no-header"),
        ("1,2,cat\n3,4,dog\n", "--no-header"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("name,b\ncat,2\nTotal,2\n", "line 3: the row 'Total' is a summary"),
        ('a,b\n1,"2\n3,4\n', "quotation marks"),
        ("a,b\n", "no rows of data"),
        ("", "no rows of data"),
        ("größe,b\n1,2\n".encode("cp1252"), "--encoding"),
    ],
)
def test_what_cannot_be_read_one_way_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("delimiter", ["\t", ";", "|", ","])
def test_points_that_may_group_thousands_are_not_guessed(tmp_path, delimiter):
    content = "x,price\n1,950\n2,1.000\n3,1.057\n".replace(",", delimiter)
    with pytest.raises(InputError, match="line 3, column 'price': '1.000' can be read two ways"):
        read(tmp_path, content, delimiter=delimiter)
    assert read(tmp_path, content, ".", delimiter=delimiter)["price"].tolist() == [950, 1, 1.057]


@pytest.mark.parametrize("content", ["a,b\n1,1.250\n2,2.125\n", "a\tb\n0.5\t1.250\n2\t2.125\n"])
def test_three_decimals_are_read_where_nothing_suggests_thousands(tmp_path, content):
    assert read(tmp_path, content)["b"].tolist() == [1.25, 2.125]


ROWS = [f"p{k},{k},{y}" for k, y in enumerate([12.5, 7.25, 30, 18, 21.5, 9, 14, 27.75], 1)]


def fitted_columns(tmp_path, rows):
    (tmp_path / "data.csv").write_text("\n".join(["name,x,y", *rows]), "utf-8")
    return read_table(tmp_path / "data.csv").numbers(["x", "y"])


@pytest.mark.parametrize(
    ("place", "row"),
    [
        *((place, "Total,36,140") for place in (0, 3, 8)),
        *((4, f"{label},1,2") for label in ("Mean", "Sub-total:", "Std. Dev.", "MEDIAN (n=8)", "Summe")),
        (8, "SD,2.45,8.38"),
        (8, "Max,8,30"),
        (0, "min,1,7.25"),
        (8, "N,8,8"),
        (4, "North total,10,67.75"),
        (4, "Total for the south,26,72.25"),
        (8, "Mean of all,4.5,17.5"),
        (8, "Yhteensä,36,140"),
        (0, ",36,140"),
        (6, ",21,98.25"),
    ],
)
def test_a_summary_row_is_refused_wherever_it_stands(tmp_path, place, row):
    with pytest.raises(InputError, match=f"line {place + 2}: .*not data"):
        fitted_columns(tmp_path, [*ROWS[:place], row, *ROWS[place:]])


def test_subtotals_under_one_label_are_refused(tmp_path):
    group = ["a,1,2", "a,2,5", "a,4,1", "a,3,3", "Total,10,11"]
    with pytest.raises(InputError, match="line 6: the row 'Total'"):
        fitted_columns(tmp_path, group * 3)


@pytest.mark.parametrize("label", ["Max", "SD", "N", "Total Recall", "Mean Girls", "Sumatra", "All Saints"])
def test_a_name_that_only_looks_like_a_summary_is_data(tmp_path, label):
    assert len(fitted_columns(tmp_path, [*ROWS[:4], f"{label},5,16", *ROWS[4:], f"{label},2,11"])) == 10


def test_a_category_called_average_is_data(tmp_path):
    rows = [f"{('Good', 'Average', 'Poor', 'Good')[k % 4]},{k % 5},{k * k % 7}" for k in range(42)]
    assert len(fitted_columns(tmp_path, rows)) == 42


def test_summaries_in_a_column_of_numbers_or_blanks_are_no_category(tmp_path):
    with pytest.raises(InputError, match="line 4: the row 'Mean'"):
        fitted_columns(tmp_path, ["1,1,2", ",2,5", "Mean,1.5,3.5"] * 3)


def test_an_outlier_that_happens_to_be_near_the_sum_is_data(tmp_path):
    assert len(read(tmp_path, "x\n1.2\n0.7\n-0.4\n1.1\n0.9\n1.3\n4.9\n0.2\n")) == 8


def test_plain_columns_are_read_as_any_other(tmp_path, monkeypatch):
    rng = random.Random(0)
    cells = ["1", "-2.5", "+.5", "3.", "1e3", "2E-2", "1.234", "950"] * 6
    cells += ["1e999", "nan", "inf", "1_0", "", "e", "1-2", "1.2.3", "1,5", "\u22122", "\u0663", "Total"]

    def outcome(content, decimal):
        try:
            return read(tmp_path, content, decimal).to_numpy().tolist()
        except InputError as error:
            return str(error)

    for _ in range(150):
        content = "a;b\n" + "\n".join(";".join(rng.choices(cells, k=2)) for _ in range(3))
        quick = outcome(content, decimal := rng.choice([None, None, ".", ","]))
        with monkeypatch.context() as patch:
            patch.setattr("sosproof.cli.table._plain_numbers", lambda column: None)
            assert outcome(content, decimal) == quick
