"""Writes all of a file's mutants into it, each as a copy of its function's body behind a switch."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

BEGIN = "// mutant "
END = "// end of mutant"

Span = tuple[int, int]


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    function: str
    copies: dict[int, str]
    """Mutated bodies, by the offset at which the real one starts. Empty if it can't be switched."""


def read_mutants(
    file: str, text: str, listed: dict[int, dict[str, Any]]
) -> list[Mutant]:
    """`listed` is this file's part of `cargo mutants --list --json`, by number."""
    functions = [entry["function"] for entry in listed.values() if entry["function"]]
    bodies = {body(text, function) for function in functions}
    mutants = []
    for number, entry in listed.items():
        start, end = offsets(text, entry["span"])
        function = entry["function"] or {"function_name": "", "return_type": ""}
        if "impl" in function["return_type"]:
            # Two bodies can't give two types for one `impl Trait`.
            copies = {}
        elif entry["function"]:
            first, last = body(text, function)
            copies = {first: text[first:start] + entry["replacement"] + text[end:last]}
        else:
            copies = shadow_constant(text, (start, end), entry["replacement"], bodies)
        name = function["function_name"]
        mutants.append(Mutant(number, entry["name"], file, name, copies))
    return mutants


def offsets(text: str, span: dict[str, dict[str, int]]) -> Span:
    lines = text.split("\n")
    start, end = (
        sum(len(line) + 1 for line in lines[: place["line"] - 1]) + place["column"] - 1
        for place in (span["start"], span["end"])
    )
    return start, end


def body(text: str, function: dict[str, Any]) -> Span:
    """What is between the braces. rustfmt ends a line with the opening one."""
    start, end = offsets(text, function["span"])
    return text.index("{\n", text.index("fn ", start), end) + 1, end - 1


def shadow_constant(
    text: str, span: Span, replacement: str, bodies: set[Span]
) -> dict[int, str]:
    """Gives each function that uses a private constant a mutated one of its own."""
    start, end = span
    for item in re.finditer(r"^const (\w+):.*?;$", text, re.MULTILINE | re.DOTALL):
        if not item.start() <= start < item.end():
            continue
        mutated = text[item.start() : start] + replacement + text[end : item.end()]
        product = text.partition("#[cfg(test)]")[0]
        users = [
            next((b for b in bodies if b[0] <= use.start() < b[1]), None)
            for use in re.finditer(rf"\b{item[1]}\b", product)
            if use.start() != item.start(1)
        ]
        if None not in users:
            return {a: mutated + text[a:b] for a, b in filter(None, users)}
    return {}


def weave(text: str, mutants: Iterable[Mutant]) -> str:
    copies = [(at, m.number, copy) for m in mutants for at, copy in m.copies.items()]
    flag = "std::sync::atomic::AtomicBool"
    for at, number, copy in sorted(copies, reverse=True):
        reached = f"{{ static REACHED: {flag} = {flag}::new(false); &REACHED }}"
        switch = f"if crate::switch::is_on({number}, {reached})"
        branch = f"\n{BEGIN}{number}\n{switch} {{ return {{ {copy} }}; }}\n{END}\n"
        text = text[:at] + branch + text[at:]
    return text


def mutant_at(woven: str, line: int) -> int | None:
    for earlier in reversed(woven.split("\n")[:line]):
        if earlier == END:
            break
        if earlier.startswith(BEGIN):
            return int(earlier.removeprefix(BEGIN))
    return None
