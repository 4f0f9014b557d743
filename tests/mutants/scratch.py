"""The scratch copy of the source: lists its mutants, and builds it with all that compile."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from state import State
from weave import Mutant, mutant_at, read_mutants, weave

ROOT = Path(__file__).resolve().parents[2]
SCRATCH = ROOT / "target/mutants"
SWITCH = SCRATCH / "switch"
SOURCE = "airlock-trusted/daemon/src"
FOLDERS = ["gate", "store", "exec"]


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def source_files() -> list[str]:
    files = output("git", "ls-files", "--cached", "--others", "--exclude-standard")
    return sorted(file for file in files.splitlines() if (ROOT / file).is_file())


def source_digest() -> str:
    product = (file for file in source_files() if file.startswith(SOURCE))
    return hashlib.sha256(
        b"".join((ROOT / f).read_bytes() for f in product)
    ).hexdigest()


def list_mutants() -> list[Mutant]:
    listed = []
    for folder in FOLDERS:
        files = f"--file={SOURCE}/{folder}/**/*.rs"
        command = ["cargo", "mutants", "--list", "--json", "--no-shuffle", files]
        command += ["--package", "airlock-daemon"]
        found = json.loads(output(*command))
        listed += [e for e in found if e["file"].startswith(f"{SOURCE}/{folder}/")]
    mutants = []
    for file in dict.fromkeys(entry["file"] for entry in listed):
        entries = {n: entry for n, entry in enumerate(listed) if entry["file"] == file}
        mutants += read_mutants(file, (ROOT / file).read_text(), entries)
    return mutants


def write_copy(mutants: list[Mutant]) -> None:
    files = {file: (ROOT / file).read_bytes() for file in source_files()}
    for file in {mutant.file for mutant in mutants}:
        own = (mutant for mutant in mutants if mutant.file == file)
        files[file] = weave(files[file].decode(), own).encode()
    switch = Path(__file__).with_name("switch.rs").read_bytes()
    files[f"{SOURCE}/switch.rs"] = switch.replace(b"@FOLDER@", bytes(SWITCH))
    files[f"{SOURCE}/lib.rs"] += b"mod switch;\n"
    for file, old, new in [
        (
            "airlock-trusted/daemon/Cargo.toml",
            b"workspace = true\n",
            b'rust.unused = "allow"',
        ),
        # The binaries are built here, once, and not by every test.
        ("tests/src/binaries.rs", b'env!("CARGO")', b'"true"'),
    ]:
        files[file] = new.join(files[file].rsplit(old, 1))
    for file, content in files.items():
        path = SCRATCH / file
        # Cargo goes by the time of the last write.
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def cargo(*arguments: str) -> tuple[bool, list[dict[str, Any]]]:
    command = ["cargo", *arguments, "--workspace", "--locked", "--message-format=json"]
    command += ["--quiet", "--target-dir", str(SCRATCH / "target")]
    done = subprocess.run(command, cwd=SCRATCH, stdout=subprocess.PIPE, check=False)
    return done.returncode == 0, [json.loads(line) for line in done.stdout.splitlines()]


def errors(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    said = (m["message"] for m in messages if m["reason"] == "compiler-message")
    return [message for message in said if message["level"] == "error"]


def blamed(error: dict[str, Any]) -> Iterator[int]:
    for span in error["spans"]:
        is_primary = span["is_primary"]
        while span["expansion"]:
            span = span["expansion"]["span"]
        if is_primary and span["file_name"].startswith(SOURCE):
            woven = (SCRATCH / span["file_name"]).read_text()
            if (number := mutant_at(woven, span["line_start"])) is not None:
                yield number


def give_up(messages: list[dict[str, Any]]) -> None:
    said = "".join(error["rendered"] for error in errors(messages))
    sys.exit(
        f"{said}The copy does not build, and no mutant is to blame. Fix the above."
    )


def build(mutants: list[Mutant], state: State) -> dict[str, Path]:
    """Gives the program that holds each test, by the test's name."""
    while True:
        write_copy([m for m in mutants if m.number not in state.rejected])
        built, messages = cargo("build", "--bins")
        if built:
            break
        rejected = {number for error in errors(messages) for number in blamed(error)}
        if not rejected:
            give_up(messages)
        print(f"rustc rejects {len(rejected)} mutants")
        state.rejected |= rejected
        state.save()

    built, messages = cargo("test", "--no-run", "--lib", "--test", "it")
    if not built:
        give_up(messages)
    programs = [
        Path(m["executable"])
        for m in messages
        if m.get("executable")
        and m["profile"]["test"]
        and m["target"]["name"] in ("it", "airlock_daemon")
    ]
    return {
        line.removesuffix(": test"): program
        for program in programs
        for line in output(program, "--list", "--format=terse").splitlines()
    }
