import pytest

from sdql.addresses import without_secrets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://ann:pw@db:5432/trial", "postgres://***@db:5432/trial"),
        ("mysql://ann:p@s/s@db/trial", "mysql://***@db/trial"),
        ("'https://token@host/t.csv' AS t", "'https://***@host/t.csv' AS t"),
        ("'https://host/t.csv?sv=1&sig=abc' AS t", "'https://host/t.csv?***' AS t"),
        ("md:trial?motherduck_token=abc", "md:trial?motherduck_token=***"),
        ("'host=db password=pw' AS t", "'host=db password=***' AS t"),
        ("'password=''a b'' host=db'", "'password=*** host=db'"),
        ("password='a b' host=db", "password=*** host=db"),
        ("Uid=ann;PWD={a;b};AccountKey=abc==;Port=1", "Uid=ann;PWD=***;AccountKey=***;Port=1"),
        ("f(api_key := 'abc', n := 1)", "f(api_key := ***, n := 1)"),
        ("'Bearer abcdef123456'", "'Bearer ***'"),
    ],
)
def test_secrets_are_removed(text, expected):
    assert without_secrets(text) == expected


@pytest.mark.parametrize(
    "text", ["FROM 's3://bucket/t?.parquet'", "WHERE mail = 'ann@host.org'", "https://host:80/a"]
)
def test_other_text_is_untouched(text):
    assert without_secrets(text) == text
