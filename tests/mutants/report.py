"""Prints the survivors, and the counts for each folder."""

from collections import Counter

from scratch import FOLDERS, SOURCE
from state import State
from weave import Mutant

VERDICTS = ["caught", "caught once", "unviable", "survived", "not run"]


def verdict(mutant: Mutant, state: State) -> str:
    if mutant.number in state.rejected:
        return "unviable"
    if (trial := state.trials.get(mutant.number)) is None:
        return "not run"
    if not trial.caught_by:
        return "survived"
    return "caught" if trial.confirmed else "caught once"


def report(mutants: list[Mutant], state: State) -> None:
    reach = Counter(n for test in state.baselines.values() for n in test.reaches)
    for mutant in mutants:
        if verdict(mutant, state) == "survived":
            tried = len(state.trials[mutant.number].passed)
            print(f"survived {tried} of {reach[mutant.number]} tests: {mutant.name}")
    print(" " * 6, *(f"{name:>12}" for name in VERDICTS))
    for folder in FOLDERS:
        own = (m for m in mutants if m.file.startswith(f"{SOURCE}/{folder}/"))
        counts = Counter(verdict(mutant, state) for mutant in own)
        print(f"{folder:6}", *(f"{counts[name]:12}" for name in VERDICTS))
