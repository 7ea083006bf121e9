"""The chunks that a webpack runtime can load. It spells each name as a sum of text, the chunk's id and lookups:

r.u = e => "js/" + ({12: "admin"}[e] || e) + "." + {12: "3f2a", 40: "9c1b"}[e] + ".js"
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_NAMER = re.compile(r"\.(?:u|k|miniCssF)\s*=\s*(?:function\s*)?\(?(\w+)\)?\s*(?:=>)?\s*(?:\{[^{}]{0,200}?return\s*)?")
_TERM = re.compile(
    r"""\s*(?:"(?P<text>[^"]*)"|'(?P<single>[^']*)'|`(?P<template>[^`]*)`"""
    r"""|\(*\{(?P<table>[^{}]*)\}\)?\[\w+\](?P<optional>\s*\|\|\s*\w+)?\)?|(?P<name>\w+))\s*(?P<more>\+)?"""
)
_MEMBER = re.compile(r"""["']?([\w./@~-]+)["']?\s*:\s*["']([^"']*)["']""")
_LOADED = re.compile(r"""\.e\((?:(\d+(?:e\d)?)|"([\w./@~-]+)")\)""")
_PUBLIC_PATH = re.compile(r"""\.p\s*=\s*["']((?:/|https?://)[^"'\s]*)["']""")


def chunk_names(script: str, loaded: Iterable[str]) -> Iterator[str]:
    """`loaded` are the ids that any script asks for, which is all there is to go by when names have no hash."""
    public = _PUBLIC_PATH.search(script)
    for namer in _NAMER.finditer(script):
        terms = list(_terms(script, namer.end(), namer[1]))
        if terms and (terms[-1]["text"] or terms[-1]["single"] or terms[-1]["template"] or "").count("."):
            yield from ((public[1] if public else "") + name for name in _names(terms, loaded))


def loaded_ids(script: str) -> Iterator[str]:
    return (_id(number or name) for number, name in _LOADED.findall(script))


def _terms(script: str, at: int, parameter: str) -> Iterator[re.Match[str]]:
    while (term := _TERM.match(script, at)) and term["name"] in (None, parameter):
        yield term
        if not term["more"]:
            return
        at = term.end()


def _names(terms: list[re.Match[str]], loaded: Iterable[str]) -> Iterator[str]:
    tables = [{_id(key): value for key, value in _MEMBER.findall(term["table"] or "")} for term in terms]
    required = [table for term, table in zip(terms, tables, strict=True) if table and not term["optional"]]
    for chunk in required[0] if required else loaded:
        yield "".join(_value(term, table, chunk) for term, table in zip(terms, tables, strict=True))


def _value(term: re.Match[str], table: dict[str, str], chunk: str) -> str:
    if term["name"] or term["table"] is not None:
        return table.get(chunk, chunk)
    return term["text"] or term["single"] or re.sub(r"\$\{\w+\}", lambda _: chunk, term["template"] or "")


def _id(spelled: str) -> str:
    """A minifier writes 3000 as 3e3."""
    return str(int(float(spelled))) if re.fullmatch(r"\d{1,9}e\d", spelled) else spelled
