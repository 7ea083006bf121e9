"""OpenAPI has one operation for each method and path. GraphQL and JSON-RPC put many of ours behind one."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from soundstage._report.subject import Record, Subject
from soundstage._report.words.operations import Rule
from soundstage._rules.model import Operation
from soundstage._wire.routes import parameter_names

_PLACEHOLDER = re.compile(r"\{[^{}/]+\}")


@dataclass(eq=False)
class Endpoint:
    id: str
    method: str
    path: str
    # Of its path parameters, without braces.
    names: list[str]
    rules: list[tuple[Operation, Rule]] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)

    @property
    def operation(self) -> Operation:
        return self.rules[0][0]

    @property
    def is_plain(self) -> bool:
        return len(self.rules) == 1 and self.operation.style == "rest"

    @property
    def path_arguments(self) -> dict[str, str]:
        """Each path parameter's name here, by its name in the model."""
        return dict(zip(parameter_names(self.operation.template), self.names, strict=True))


def endpoints_of(subject: Subject) -> list[Endpoint]:
    # Two paths may not differ in the names of their parameters alone, so the first names them for all.
    spellings: dict[str, tuple[str, list[str]]] = {}
    endpoints: dict[tuple[str, str], Endpoint] = {}
    for operation in subject.model.operations:
        template = subject.hide.url(operation.template)
        path, names = spellings.setdefault(_PLACEHOLDER.sub("{}", template), _spelled(template))
        if len(names) != len(parameter_names(operation.template)):
            continue  # Hiding a credential left too little of the path.
        endpoint = endpoints.setdefault((path, operation.method), Endpoint("", operation.method, path, names))
        endpoint.rules.append((operation, Rule(subject.model, operation, subject.hide)))
        endpoint.records += subject.records_of[operation.name]
    taken: set[str] = set()
    for endpoint in endpoints.values():
        endpoint.records = sorted(set(endpoint.records), key=lambda record: record.at)
        words = re.findall(r"[A-Za-z0-9]+", f"{endpoint.method} {endpoint.path}".lower())
        endpoint.id = subject.name_of(endpoint.operation) if endpoint.is_plain else "_".join(words)
        while endpoint.id in taken:
            endpoint.id += "_"
        taken.add(endpoint.id)
    return list(endpoints.values())


def _spelled(template: str) -> tuple[str, list[str]]:
    names = parameter_names(template)
    remaining = iter(names)
    return _PLACEHOLDER.sub(lambda _: next(remaining), template), [name[1:-1] for name in names]
