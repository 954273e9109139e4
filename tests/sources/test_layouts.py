"""Delimiters, encodings, and what surrounds a table in a text file."""

import gzip

import pytest

CLEAN = "site,age,bmi\nZürich,61,26.5\nLyon,48,31.25\nCork,70,22.1\n"
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [("Zürich", 61, 26.5), ("Lyon", 48, 31.25), ("Cork", 70, 22.1)]
TYPES = {"site": "VARCHAR", "age": "BIGINT", "bmi": "DOUBLE"}

SAME_WITHOUT_A_NOTE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared delimiter": "sep=:\n" + CLEAN.replace(",", ":"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "padded with zero bytes": CLEAN.replace("Lyon", "Lyon\0\0"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "space before a quote": CLEAN.replace(",61", ', "61"').replace(",age", ', "age"'),
    "delimiter after the header only": f"{HEADER},\n{BODY}",
}
SAME_WITH_A_NOTE = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Windows-1252": CLEAN.encode("cp1252"),
    "1 line above the header, from 'Trial 7'": "Trial 7\n\n" + CLEAN,
    "2 lines above the header": "Trial 7,,\nExported,May,\n,,\n" + CLEAN,
    "from '# a b'": "# a, b\n" + CLEAN,
    "from 'Where Measures'": "Where,Measures,\n" + CLEAN,
    "2 empty rows": CLEAN.replace("Lyon", ",,\n   \nLyon"),
    "no name and no values": CLEAN.replace("\n", ",\n"),
    "column 4, which has no name": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "holds row numbers": '"",site,age,bmi\n"1",{}\n"2",{}\n"5",{}\n'.format(*BODY.split()),
    "the first column": '"site" "age" "bmi"\n"1" {}\n"2" {}\n"3" {}\n'.format(
        *(line.replace(",", " ") for line in BODY.split())
    ),
    "1 repeat of the header": CLEAN.replace("Lyon", f"{HEADER}\nLyon"),
    "the units": f"{HEADER}\n,(years),[kg/m2]\n{BODY}",
    "below the header: '- -'": f"{HEADER}\n,-,-\n{BODY}",
    "labelled 'Total'": CLEAN + "Total,179,79.85\n",
    "1 line below the table": CLEAN + ",,\nSource: registry,,\n",
}


@pytest.mark.parametrize("name", SAME_WITHOUT_A_NOTE)
def test_same_table_without_a_note(read, name):
    table = read(SAME_WITHOUT_A_NOTE[name])
    assert (table.types, table.rows, table.notes) == (TYPES, ROWS, [])


@pytest.mark.parametrize("note", SAME_WITH_A_NOTE)
def test_same_table_with_a_note(read, note):
    table = read(SAME_WITH_A_NOTE[note])
    assert (table.types, table.rows) == (TYPES, ROWS)
    assert table.noted(note)


def test_gzip(read, refused):
    packed = gzip.compress(CLEAN.encode("cp1252"))
    assert read(packed, "t.csv.gz").rows == ROWS
    refused("cannot read 't.csv.gz'", packed[:-12], "t.csv.gz")


def test_named_encoding(read, refused):
    content = "city,n\nŁódź,1\n".encode("cp1250")
    assert read(content, encoding="cp1250")["city"] == ["Łódź"]
    refused("is not text in utf-8", content, encoding="utf-8")


def test_an_accent_far_down_decides_the_encoding(read):
    content = "city,n\n" + "Cork,1\n" * 200_000 + "Zürich,2\n"
    assert read(content.encode("cp1252")).rows[-1] == ("Zürich", 2)


def test_utf_16_with_few_latin_letters(read):
    assert read("病院名,診断名\n東京大学病院,悪性黒色腫\n".encode("utf-16"))["診断名"] == [
        "悪性黒色腫"
    ]


def test_a_zero_byte_is_not_a_sign_of_utf_16(read):
    assert read(CLEAN.replace("Lyon", "Ly\0on"))["age"] == [61, 48, 70]


def test_quoted_values(read):
    table = read('note,n\n"a, b",1\n"two\nlines",2\n"5"" nail",3\n')
    assert table["note"] == ["a, b", "two\nlines", '5" nail']


def test_no_row_is_lost_or_doubled_when_a_late_line_is_irregular(read):
    lines = [f"{number},x\n" + "\n" * (number % 1000 == 0) for number in range(300_000)]
    lines[250_000] = '250000,"two\nlines"\n'
    assert read("n,note\n" + "".join(lines))["n"] == list(range(300_000))


def test_a_single_column(read):
    table = read("full name\nAnn Lee\n\nBo Li\n")
    assert table["full name"] == ["Ann Lee", "Bo Li"]
    assert table.notes == ["left out 1 empty row"]


def test_row_names_beside_a_single_column(read):
    assert read(",age\n0,61\n1,48\n").rows == [(61,), (48,)]


def test_row_names_that_are_words_are_kept(read):
    assert read(",age,bmi\nAnn,61,26.5\nBo,48,31.5\n")["column1"] == ["Ann", "Bo"]


def test_total_is_kept_where_it_is_a_category(read):
    assert len(read("resection,age\ntotal,61\npartial,48\ntotal,70\n").rows) == 3


def test_years_can_be_names(read):
    assert list(read("site,2019,2020\nLyon,4,9\n").types) == ["site", "2019", "2020"]


def test_no_header_and_its_way_out(read, refused):
    assert "FROM 't.csv' (skip = 0)" in refused("seems to have no header", BODY).hint
    assert len(read(BODY, skip=0).rows) == 2


def test_skip_and_delimiter(read):
    table = read("x:y:z\n" + CLEAN.replace(",", ":"), skip=1, delimiter=":")
    assert (table.rows, table.notes) == (ROWS, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Lyon,48", "Lyon"), "line 3 of 't.csv' has 2 fields, and the header has 3"),
        (CLEAN.replace("31.25", "31,25"), "line 3 of 't.csv' has 4 fields"),
        ("Title\n\n" + CLEAN + "\nOslo\n", "line 8 of 't.csv' has 1 field"),
        (CLEAN.replace("31.25", '"31.25'), "line 3 of 't.csv' has a quote that is not closed"),
        ("", "'t.csv' is empty"),
        (" \n,,\n", "'t.csv' is empty"),
        (HEADER, "'t.csv' has no rows"),
        (HEADER + "\n,,\n", "'t.csv' has no rows"),
        ("age,n,Age\n1,2,3\n", "columns 1 and 3 of 't.csv' are both named \"Age\""),
        (b"PK\x03\x04\x00\x81\x8d\xff", "'t.csv' is not text"),
    ],
)
def test_refusals(refused, content, message):
    refused(message, content)
