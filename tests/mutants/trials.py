"""Chooses the tests for each mutant, and runs them."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import sandbox
from state import Baseline, State, Trial
from weave import Mutant

LONGEST_TEST_SECONDS = 120


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall("[a-z]{4,}", text.lower())}


def wait_while(pause_file: Path | None) -> None:
    while pause_file and pause_file.exists():
        time.sleep(1)


@dataclass
class Trials:
    state: State
    mutants: list[Mutant]
    programs: dict[str, Path]
    pause_file: Path | None

    def run(self, test: str, mutant: int | None, limit: float) -> sandbox.Run:
        wait_while(self.pause_file)
        return sandbox.run(self.programs[test], test, mutant, limit)

    def measure(self, test: str) -> None:
        """Only a test that passes with no mutant on may catch one."""
        run = self.run(test, None, LONGEST_TEST_SECONDS)
        if run.passed:
            self.state.baselines[test] = Baseline(run.seconds, run.reached)
            self.state.unusable.discard(test)
        else:
            print(f"left out, since it fails with no mutant on: {test}")
            self.state.baselines.pop(test, None)
            self.state.unusable.add(test)
        self.state.save()

    def limit(self, test: str) -> float:
        return 3 + 3 * self.state.baselines[test].seconds

    def ranked(self, mutant: Mutant, tests: list[str]) -> list[str]:
        """Those that reach it, by a guess at their chance to catch it for each second that they take."""
        hits: Counter[str | None] = Counter()
        misses: Counter[str] = Counter()
        for number, trial in self.state.trials.copy().items():
            if (other := self.mutants[number]).file == mutant.file:
                weight = 4 if other.function == mutant.function else 1
                # A mutant that the first test caught would have been caught by most.
                hits[trial.caught_by] += weight * (4 if trial.passed else 1)
                misses.update(trial.passed * weight)
        topic = stems(f"{Path(mutant.file).stem} {mutant.function}")
        baselines = self.state.baselines
        reach = Counter(n for test in baselines.values() for n in test.reaches)
        # A test that goes where few others do is probably about this file.
        rarity = {
            other.number: 1 / reach[other.number]
            for other in self.mutants
            if other.file == mutant.file and other.number in reach
        }

        def promise(test: str) -> float:
            odds = 1 + hits[test] + 4 * len(topic & stems(test))
            odds += sum(rarity.get(n, 0) for n in baselines[test].reaches)
            return odds / (8 + misses[test]) / (0.5 + baselines[test].seconds)

        reaching = (test for test in tests if mutant.number in baselines[test].reaches)
        return sorted(reaching, key=promise, reverse=True)

    def attack(self, mutant: Mutant, tests: list[str], most: int) -> None:
        """Goes on until a test fails, or `most` of these have passed."""
        trial = self.state.trials.get(mutant.number, Trial())
        if trial.caught_by:
            return
        if (room := most - len(set(trial.passed) & set(tests))) <= 0:
            return
        untried = [t for t in self.ranked(mutant, tests) if t not in trial.passed]
        if not untried and mutant.number in self.state.trials:
            return
        for test in untried[:room]:
            run = self.run(test, mutant.number, self.limit(test))
            if not run.passed:
                trial.caught_by, trial.hung = test, run.hung
                break
            trial.passed.append(test)
        self.state.trials[mutant.number] = trial
        self.state.save()

    def confirm(self, mutant: Mutant) -> None:
        """A busy machine can fail a test too, so a catch must happen again, with three times the patience."""
        trial = self.state.trials.get(mutant.number, Trial())
        if trial.confirmed or (test := trial.caught_by) not in self.state.baselines:
            return
        assert test is not None
        run = self.run(test, mutant.number, 3 * self.limit(test))
        trial.hung, trial.confirmed = run.hung, not run.passed
        if run.passed:
            print(f"{test} did not fail again: {mutant.name}")
            trial.caught_by = None
            trial.passed.append(test)
        self.state.save()
