"""Runs the tests against cargo-mutants' mutants of the gate, the store and the executor.

All the mutants are compiled into one copy of the source in target/mutants, and switched on one at a
time. Run it again to go on where it stopped, or after adding a test.
"""

import argparse
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import sandbox
import scratch
from report import report
from state import State
from trials import Trials, wait_while

SLOW = "^(install|hermes|story|main_job|flood|faults::sweep|web::browsing)"
STEPS = ["build", "measure", "attack", "confirm"]

Item = TypeVar("Item")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/mutants", description=__doc__)
    add = parser.add_argument
    add("--mutants", default="", metavar="REGEX", help="only these mutants")
    add("--tests", metavar="REGEX", help="only these tests, slow ones too, and anew")
    add("--most", type=int, default=30, help="tests for each mutant (30)")
    add("--jobs", type=int, default=1, help="tests at once (1)")
    add("--pause-file", type=Path, help="start nothing while this file exists")
    add("--steps", nargs="*", choices=STEPS, default=STEPS, help="none only reports")
    return parser.parse_args()


def each(jobs: int, work: Callable[[Item], None], items: Iterable[Item]) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, items))


def main() -> None:
    given = options()
    scratch.SCRATCH.mkdir(parents=True, exist_ok=True)
    state = State(scratch.SCRATCH / "state.json", scratch.source_digest())
    mutants = scratch.list_mutants()
    chosen = [mutant for mutant in mutants if re.search(given.mutants, mutant.name)]
    if not given.steps:
        return report(chosen, state)

    wait_while(given.pause_file)
    programs = scratch.build(mutants, state)
    sandbox.check()
    trials = Trials(state, mutants, programs, given.pause_file)
    live = [m for m in chosen if m.copies and m.number not in state.rejected]
    if given.tests:
        tests = unmeasured = [test for test in programs if re.search(given.tests, test)]
        for trial in (state.trials[m.number] for m in live if m.number in state.trials):
            trial.passed = [test for test in trial.passed if test not in tests]
    else:
        tests = [test for test in programs if not re.search(SLOW, test)]
        known = state.baselines.keys() | state.unusable
        unmeasured = [test for test in tests if test not in known]

    if "measure" in given.steps:
        each(given.jobs, trials.measure, unmeasured)
    usable = [test for test in tests if test in state.baselines]
    if "attack" in given.steps:
        # In rounds, since each catch improves the choice of tests for its neighbours.
        for most in range(1, given.most + 1):
            each(given.jobs, partial(trials.attack, tests=usable, most=most), live)
    if "confirm" in given.steps:
        each(given.jobs, trials.confirm, live)
    return report(chosen, state)


main()
