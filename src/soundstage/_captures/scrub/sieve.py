"""A quick test that most text passes, and that spares it the search for credentials.

A recording has few distinct words, so each is judged once. Text may hold a secret only if one of its words could
belong to a credential's name or shape, or is base64 for other text. In doubt, the answer is yes.
"""

from __future__ import annotations

import re
import string

from soundstage._captures.scrub.replacing import is_base64_text
from soundstage._captures.scrub.rules import CRYPT_START, is_telling_word

_IN_WORDS = (string.ascii_letters + string.digits + "+/_-").encode()
_SPACED = bytes(byte if byte in _IN_WORDS else ord(" ") for byte in range(256))
# The commonest new words: numbers, parts of times, and UUIDs.
_NUMBER_OR_UUID = re.compile(rb"[0-9TZ-]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")
_AFTER_SPACE = re.compile(r"\\[nrt]([\w+/-]*)", re.ASCII)


class Sieve:
    def __init__(self) -> None:
        self._plain: set[bytes] = set()

    def may_hold_secret(self, text: str) -> bool:
        if "%" in text or ("@" in text and ("//" in text or "\\/" in text)):
            return True
        if "$" in text and CRYPT_START.search(text):
            return True
        if "\\" in text:
            if "\\u" in text:
                return True
            # Both readings, since the letter after a backslash may also start a word.
            if "\\/" in text:
                text += _ESCAPED_SPACE.sub(" ", text).replace("\\/", "/")
            else:
                text = " ".join([text, *_AFTER_SPACE.findall(text)])
        words = text.encode(errors="replace").translate(_SPACED).split()
        if self._plain.issuperset(words):
            return False
        for word in set(words) - self._plain:
            if not _NUMBER_OR_UUID.fullmatch(word) and (is_telling_word(each := word.decode()) or is_base64_text(each)):
                return True
            self._plain.add(word)
        return False
