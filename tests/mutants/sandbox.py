"""Runs one test where a mutant can do no harm. Those of the executor delete files and kill process groups."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from scratch import SCRATCH, SWITCH

GIB = 1 << 30


@dataclass(frozen=True)
class Run:
    passed: bool
    hung: bool
    seconds: float
    reached: list[int]


def enclosed(switch: str) -> list[str]:
    """Its own processes, loopback and temporary folders. All else is read-only."""
    SWITCH.mkdir(exist_ok=True)
    command = ["prlimit", f"--data={4 * GIB}", "--core=0"]
    # bubblewrap would cover parts of /proc, and then the tests' own sandboxes could not mount theirs.
    command += [
        "unshare",
        "--map-current-user",
        "--pid",
        "--kill-child",
        "--mount-proc",
    ]
    command += ["bwrap", "--unshare-net", "--unshare-ipc", "--new-session"]
    command += ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
    for folder in ["/tmp", "/var/tmp", "/run"]:
        command += ["--size", str(GIB), "--perms", "1777", "--tmpfs", folder]
    command += ["--ro-bind", str(SCRATCH), str(SCRATCH), "--bind", switch, str(SWITCH)]
    command += ["--setenv", "PROPTEST_MAX_SHRINK_ITERS", "0"]
    command += ["--unsetenv", "RUST_BACKTRACE"]
    return [*command, "--unsetenv", "TMPDIR", "--chdir", str(SCRATCH / "tests"), "--"]


def check() -> None:
    """Refuses to go on unless the sandbox is what it should be."""
    script = """
        [ "$PPID" = 1 ] && [ "$(grep -c : /proc/net/dev)" = 1 ] || exit 1
        for folder in / /usr /etc /var "$@"; do [ ! -w "$folder" ] || exit 1; done
    """
    with tempfile.TemporaryDirectory() as switch:
        folders = [str(Path.home()), str(SCRATCH)]
        command = [*enclosed(switch), "sh", "-c", script, "sh", *folders]
        if subprocess.run(command, check=False).returncode != 0:
            sys.exit("No sandbox. Install bubblewrap, and allow user namespaces.")


def run(program: Path, test: str, mutant: int | None, limit: float) -> Run:
    with tempfile.TemporaryDirectory() as switch:
        if mutant is not None:
            Path(switch, "chosen").write_text(str(mutant))
        command = [
            *enclosed(switch),
            str(program),
            "--include-ignored",
            "--exact",
            test,
        ]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        began = time.monotonic()
        try:
            # Out of reach of Ctrl-C, which would pass for a failure.
            code = subprocess.call(command, timeout=limit, process_group=0, **quiet)
        except subprocess.TimeoutExpired:
            code = None
        seconds = time.monotonic() - began
        marks = (path.name for path in Path(switch).iterdir())
        reached = sorted(int(mark) for mark in marks if mark.isdigit())
        return Run(code == 0, code is None, seconds, reached)
