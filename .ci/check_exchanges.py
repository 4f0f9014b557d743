"""Checks what the stand-in for GitHub was sent, and what it answered, against GitHub's description.

Usage: check_exchanges.py DESCRIPTION FOLDER
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}
# GitHub gives these on any route, for a token that is bad, may not write or can't see the
# repository, but describes them on few.
ACCESS_STATUSES = {401, 403, 404}
# GitHub refuses an unknown ref or input this way, but describes no failure of this route.
UNDESCRIBED_STATUSES = {("actions/create-workflow-dispatch", 422)}
BASIC_ERROR = {"$ref": "#/components/schemas/basic-error"}
VALIDATION_ERROR = {"$ref": "#/components/schemas/validation-error"}
# The description has no GraphQL, so only its envelope is checked.
GRAPHQL_REQUEST = {
    "type": "object",
    "required": ["query"],
    "properties": {"query": {"type": "string"}, "variables": {"type": "object"}},
}
GRAPHQL_REPLY = {
    "type": "object",
    "properties": {"data": {"type": "object"}, "errors": {"type": "array"}},
}
GRAPHQL = {
    "operationId": "graphql",
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": GRAPHQL_REQUEST}},
    },
    "responses": {"200": {"content": {"application/json": {"schema": GRAPHQL_REPLY}}}},
}


@dataclass
class Route:
    method: str
    template: str
    pattern: re.Pattern[str]
    operation: Json


def json_schema(described: Json) -> Json | None:
    """Gives the schema of a described request body or response, if it has one."""
    schema: Json | None = (
        described.get("content", {}).get("application/json", {}).get("schema")
    )
    return schema


def is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


class Description:
    def __init__(self, document: Json) -> None:
        self.document = document
        self.routes = [
            Route(
                method.upper(), template, self.pattern(template, operation), operation
            )
            for template, operations in document["paths"].items()
            for method, operation in operations.items()
        ]
        # A fixed word wins over a parameter, so `issues/comments/1` is not read as an issue.
        # It wins over the end of a template too, since a last parameter such as a ref may hold slashes.
        self.routes.sort(
            key=lambda route: [
                "{" in part for part in route.template.split("/") + ["{}"]
            ]
        )

    def resolve(self, node: Json) -> Json:
        while "$ref" in node:
            keys = node["$ref"].split("/")[1:]
            node = self.document
            for key in keys:
                node = node[key]
        return node

    def parameters(self, operation: Json, place: str) -> dict[str, Json]:
        resolved = map(self.resolve, operation.get("parameters", []))
        return {found["name"]: found for found in resolved if found["in"] == place}

    def pattern(self, template: str, operation: Json) -> re.Pattern[str]:
        pattern = re.escape(template)
        for name, parameter in self.parameters(operation, "path").items():
            if parameter.get("x-multi-segment"):
                value = ".+"
            elif self.resolve(parameter["schema"]).get("type") == "integer":
                value = "[0-9]+"
            else:
                value = "[^/]+"
            pattern = pattern.replace(re.escape(f"{{{name}}}"), value)
        return re.compile(pattern)

    def operation(self, exchange: Json) -> Json | None:
        method = exchange["method"]
        path = exchange["path"]
        if (method, path) == (
            "POST",
            "/api/graphql" if exchange["enterprise"] else "/graphql",
        ):
            return GRAPHQL
        for route in self.routes:
            # Only an upload has a server of its own.
            root = "/api/uploads" if "servers" in route.operation else "/api/v3"
            prefix = root if exchange["enterprise"] else ""
            if (
                route.method == method
                and path.startswith(prefix)
                and route.pattern.fullmatch(path.removeprefix(prefix))
            ):
                return route.operation
        return None

    def problems(self, exchange: Json) -> Iterator[str]:
        operation = self.operation(exchange)
        if operation is None:
            yield "GitHub has no such route"
            return
        yield from self.query_problems(operation, exchange["query"])
        yield from self.body_problems(operation, exchange["body"])
        # An injected fault leaves no reply of the stand-in's own.
        if exchange["reply"] is not None:
            yield from self.reply_problems(operation, **exchange["reply"])

    def query_problems(self, operation: Json, query: list[list[str]]) -> Iterator[str]:
        described = self.parameters(operation, "query")
        for name, encoded in query:
            if name not in described:
                yield f"query.{name} is not described"
                continue
            schema = self.resolve(described[name]["schema"])
            text = unquote(encoded)
            is_literal = schema.get("type") != "string" and re.fullmatch(
                "[0-9]+|true|false", text
            )
            yield from self.misfits(
                json.loads(text) if is_literal else text, schema, f"query.{name}"
            )
        for name, parameter in described.items():
            if parameter.get("required") and all(name != given for given, _ in query):
                yield f"query.{name} is missing"

    def body_problems(self, operation: Json, body: str) -> Iterator[str]:
        described = self.resolve(operation.get("requestBody", {}))
        schema = json_schema(described)
        if not body:
            if described.get("required"):
                yield "body is missing"
        elif schema is None:
            if "application/octet-stream" not in described.get("content", {}):
                yield "body is not described"
        else:
            yield from self.misfits(json.loads(body), schema, "body")

    def reply_problems(self, operation: Json, status: int, body: str) -> Iterator[str]:
        described = operation["responses"].get(str(status))
        is_excepted = (operation["operationId"], status) in UNDESCRIBED_STATUSES
        if described is None and status not in ACCESS_STATUSES and not is_excepted:
            yield f"status {status} is not described"
            return
        schema = json_schema(self.resolve(described or {}))
        if schema is None and status >= 400:
            schema = VALIDATION_ERROR if status == 422 and described else BASIC_ERROR
        if schema is None:
            if body:
                yield "reply is not described"
        elif not body:
            yield "reply is missing"
        else:
            yield from self.misfits(json.loads(body), schema, "reply")

    def merged(self, schema: Json) -> Json:
        """Joins the parts of an `allOf`, so that a field of one is not unknown to another."""
        schema = dict(self.resolve(schema))
        for part in schema.pop("allOf", []):
            schema = self.joined(schema, part)
        return schema

    def joined(self, first: Json, second: Json) -> Json:
        second = self.merged(second)
        both = first | second
        if "properties" in both:
            both["properties"] = first.get("properties", {}) | second.get(
                "properties", {}
            )
        both["required"] = first.get("required", []) + second.get("required", [])
        return both

    def misfits(self, value: Any, schema: Json, place: str) -> Iterator[str]:
        schema = self.merged(schema)
        if value is None and schema.get("nullable"):
            return
        choices = schema.pop("oneOf", None) or schema.pop("anyOf", None)
        if choices:
            tries = [
                list(self.misfits(value, self.joined(schema, each), place))
                for each in choices
            ]
            yield from min(tries, key=len)
        elif "type" in schema and type(value) not in TYPES[schema["type"]]:
            yield f"{place} is not of type {schema['type']}"
        elif "enum" in schema and value not in schema["enum"]:
            yield f"{place} is not one of {schema['enum']}"
        elif schema.get("format") == "date-time" and not is_time(value):
            yield f"{place} is not a time"
        elif isinstance(value, str | list | dict):
            for limit in ("maxLength", "maxItems", "maxProperties"):
                if len(value) > schema.get(limit, len(value)):
                    yield f"{place} exceeds its {limit}"
            if isinstance(value, list):
                for item in value:
                    yield from self.misfits(item, schema.get("items", {}), f"{place}[]")
            elif isinstance(value, dict):
                yield from self.field_misfits(value, schema, place)

    def field_misfits(self, value: Json, schema: Json, place: str) -> Iterator[str]:
        # The stand-in abridges the objects inside an object, such as an issue's author.
        if not place.startswith("reply") or "." not in place:
            for name in schema.get("required", []):
                if name not in value:
                    yield f"{place}.{name} is missing"
        described = schema.get("properties", {})
        # OpenAPI allows unknown fields by default, which would hide a misspelt one.
        others = schema.get("additionalProperties", not described)
        for name, field in value.items():
            if name in described:
                yield from self.misfits(field, described[name], f"{place}.{name}")
            elif isinstance(others, dict):
                yield from self.misfits(field, others, f"{place}.{name}")
            elif not others:
                yield f"{place}.{name} is not described"


def main(description_file: str, folder: str) -> int:
    description = Description(json.loads(Path(description_file).read_bytes()))
    files = sorted(Path(folder).glob("*.jsonl"))
    exchanges = [
        json.loads(line) for file in files for line in file.read_bytes().splitlines()
    ]
    if not exchanges:
        print(f"No exchanges were recorded in {folder}.")
        return 1
    first_tests: dict[str, str] = {}
    for exchange in exchanges:
        for problem in description.problems(exchange):
            first_tests.setdefault(
                f"{exchange['method']} {exchange['path']}: {problem}", exchange["test"]
            )
    for problem, test in first_tests.items():
        print(f"{problem} (in {test})")
    print(f"Checked {len(exchanges)} exchanges and found {len(first_tests)} problems.")
    return 1 if first_tests else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
