"""Addresses with their passwords and tokens taken out, fit to be shown or stored."""

from __future__ import annotations

import re

_HIDDEN = "***"

# Greedy up to the last @, because people leave an @ or a / in a password unescaped. The lengths
# are bounded so that a long text of many addresses takes linear time.
_USER_INFO = re.compile(
    r"""(://)(?:[^\s/:@'"]{0,500}:(?:''|[^\s']){0,2000}|[^\s/@'"]{1,2000})(?=@)"""
)
# Every service has its own name for a signature, so no part of a URL's query is kept.
_URL_QUERY = re.compile(r"""(://[^\s?#'"]{0,2000}+[?#])[^\s'"=]{0,2000}+=[^\s'"]*""")
_SECRET_NAME = r"(?:password|passwd|pwd|secret|token|signature|(?:api|access|account)[_-]?key)"
_SETTING = re.compile(
    rf"""({_SECRET_NAME}(?:\s*(?::=|=>?)\s*|\s+(?='[^'\s])))
    (?: ''(?:\\.|[^'])+''      # quoted inside an SQL string
      | '(?:''|\\.|[^'])+'(?!\w) | "[^"]*" | \{{[^}}]*\}} | (?:''|[^\s;'])+ )""",
    re.IGNORECASE | re.VERBOSE,
)
_AUTHORIZATION = re.compile(r"\b(Bearer )[\w.~+/=-]{8,}")


def without_secrets(text: str, *, same_length: bool = False) -> str:
    """
    >>> without_secrets("FROM 'postgres://ann:s3cret@db/trial'")
    "FROM 'postgres://***@db/trial'"
    >>> without_secrets("host=db password=s3cret user=ann")
    'host=db password=*** user=ann'
    """

    def hidden(match: re.Match[str]) -> str:
        return match[1].ljust(len(match[0]), "*") if same_length else match[1] + _HIDDEN

    for pattern in (_USER_INFO, _URL_QUERY, _SETTING, _AUTHORIZATION):
        text = pattern.sub(hidden, text)
    return text
