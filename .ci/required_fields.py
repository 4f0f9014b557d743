"""Prints the fields that GitHub's description requires of each object that the stand-in gives.

Usage: required_fields.py DESCRIPTION > tests/src/github/required_fields.json
"""

import json
import sys
from pathlib import Path
from typing import Any

OBJECTS = [
    "check-run",
    "collaborator",
    "combined-commit-status",
    "full-repository",
    "git-ref",
    "issue",
    "issue-comment",
    "label",
    "public-user",
    "pull-request",
    "pull-request-review",
    "pull-request-review-comment",
    "pull-request-simple",
    "pull-request-stack-minimal",
    "release",
    "release-asset",
    "repository-invitation",
    "simple-commit-status",
    "workflow",
    "workflow-dispatch-response",
    "workflow-run",
]
BLANKS = {"string": "", "integer": 0, "boolean": False, "array": [], "object": {}}


def blank(schema: dict[str, Any], schemas: dict[str, Any]) -> object:
    if "$ref" in schema:
        return blank(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("format") == "date-time":
        return "1970-01-01T00:00:00Z"
    return BLANKS[schema.get("type", "object")]


def main(description: str) -> None:
    schemas = json.loads(Path(description).read_bytes())["components"]["schemas"]
    lines = []
    for name in OBJECTS:
        properties = schemas[name]["properties"]
        required = sorted(schemas[name]["required"])
        fields = {field: blank(properties[field], schemas) for field in required}
        lines.append(f'  "{name}": {json.dumps(fields)}')
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main(*sys.argv[1:])
