"""kube-apiserver's static token file: CSV rows of token, user, uid and, optionally, groups."""

import csv
import hashlib
import hmac
import io
import secrets
from collections.abc import Mapping

from kubegraft.core.errors import InputError, Problem
from kubegraft.kube.identities import authenticated_user
from kubegraft.kube.request import UserInfo

_ROW_FORMAT = 'write token,user,uid or token,user,uid,"group1,group2"'


class Tokens:
    """Looks a token up by a keyed hash, so the time taken says nothing about how close a guess was."""

    def __init__(self, users_by_token: Mapping[str, UserInfo]) -> None:
        self._key = secrets.token_bytes()
        self._users = {self._digest(token): user for token, user in users_by_token.items()}

    def authenticate(self, token: str) -> UserInfo | None:
        return self._users.get(self._digest(token))

    def _digest(self, token: str) -> bytes:
        return hmac.digest(self._key, token.encode(errors="surrogatepass"), hashlib.sha256)


def parse_tokens(data: bytes, source: str) -> Tokens:
    """No message quotes the file, since any part of a broken row may be a token."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(Problem("this is not UTF-8; save the file as UTF-8", source)) from None
    users: dict[str, UserInfo] = {}
    # kube-apiserver knows no comments, so there a row that was commented out still lets its user in.
    lines = ("" if line.lstrip()[:1] in ("", "#") else line for line in io.StringIO(text, newline=""))
    rows = csv.reader(lines, strict=True)
    try:
        for row in filter(None, rows):
            if mistake := _mistake(row, is_first=not users):
                raise InputError(Problem(mistake, source, rows.line_num))
            token, name, uid = row[:3]
            if token:
                users[token] = authenticated_user(name, row[3].split(",") if row[3:] else [], uid)
    except csv.Error:
        raise InputError(Problem(f"not valid CSV; {_ROW_FORMAT}", source, rows.line_num)) from None
    return Tokens(users)


def _is_plain_words(row: list[str]) -> bool:
    return not any(character.isdigit() for column in row for character in column)


def _mistake(row: list[str], *, is_first: bool) -> str | None:
    if row[0].strip().lower() == "token":
        return 'a token file has no header, and this one would make "token" a valid token; remove the line'
    if len(row) < 3:
        return f"fewer than three columns, which only commas separate; {_ROW_FORMAT}"
    if is_first and row[0] and _is_plain_words(row):
        return "this looks like a header, as it has no digit; remove the line, or use a random token"
    if any('"' in column for column in row[:4]):
        return f"a stray quote, or a space before an opening one; {_ROW_FORMAT}"
    return None
