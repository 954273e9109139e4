"""Addresses with their passwords and tokens taken out, fit to be shown or stored."""

from __future__ import annotations

import re

_HIDDEN = "***"

_RUN = re.compile(r"://(?:''|[^\s'])*+")
# Up to the last @, because people leave an @ or a / in a password unescaped.
_USER_INFO = re.compile(r"""(://)(?:[^\s/:@'"]*:.*|[^\s/@'"]+)(?=@)""")
# Every service has its own name for a signature, so no part of a URL's query is kept. No part
# looks past the next address, which keeps the time linear.
_URL_QUERY = re.compile(r"""(://(?:(?!://)[^\s?#'"])*+[?#])(?:(?!://)[^\s'"=])*+=[^\s'"]*""")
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

    def without_user(run: re.Match[str]) -> str:
        start, at, rest = run[0].rpartition("@")
        return _USER_INFO.sub(hidden, start + at) + rest

    text = _RUN.sub(without_user, text)
    for pattern in (_URL_QUERY, _SETTING, _AUTHORIZATION):
        text = pattern.sub(hidden, text)
    return text
