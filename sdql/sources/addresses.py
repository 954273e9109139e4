"""Addresses with their passwords and tokens taken out, fit to be shown or stored."""

from __future__ import annotations

import re

_HIDDEN = "***"

# Greedy up to the last @, because people leave an @ or a / in a password unescaped.
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/:@'\"]*:(?:''|[^\s'])*|[^\s/@'\"]+)(?=@)")
# Every service has its own name for a signature, so no part of a URL's query is kept.
_URL_QUERY = re.compile(r"(://[^\s?#'\"]*[?#])[^\s'\"]*=[^\s'\"]*")
_SECRET_NAME = r"(?:password|passwd|pwd|secret|token|signature|(?:api|access|account)[_-]?key)"
_SETTING = re.compile(
    rf"""({_SECRET_NAME}\s*(?::=|=>?)\s*)
    (?: ''(?:\\.|[^'])+''      # quoted inside an SQL string
      | '(?:''|\\.|[^'])+'(?!\w) | "[^"]*" | \{{[^}}]*\}} | (?:''|[^\s;'])+ )""",
    re.IGNORECASE | re.VERBOSE,
)
_AUTHORIZATION = re.compile(r"\b(Bearer )[\w.~+/=-]{8,}")


def without_secrets(text: str) -> str:
    """
    >>> without_secrets("FROM 'postgres://ann:s3cret@db/trial'")
    "FROM 'postgres://***@db/trial'"
    >>> without_secrets("host=db password=s3cret user=ann")
    'host=db password=*** user=ann'
    """
    text = _USER_INFO.sub(_HIDDEN, text)
    for pattern in (_URL_QUERY, _SETTING, _AUTHORIZATION):
        text = pattern.sub(rf"\1{_HIDDEN}", text)
    return text
