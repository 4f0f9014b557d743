"""What is known so far. It is saved after every step, so a run can be stopped and taken up again."""

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Baseline:
    """A test that passed with no mutant on."""

    seconds: float
    reaches: list[int]


@dataclass
class Trial:
    passed: list[str] = field(default_factory=list)
    caught_by: str | None = None
    hung: bool = False
    confirmed: bool = False


class State:
    def __init__(self, path: Path, source_digest: str) -> None:
        """Starts afresh if the product's source has changed."""
        self.path, self.source_digest = path, source_digest
        self.lock = threading.Lock()
        saved = json.loads(path.read_text()) if path.exists() else {}
        if saved.get("source") != source_digest:
            saved = {"rejected": [], "unusable": [], "baselines": {}, "trials": {}}
        self.rejected: set[int] = set(saved["rejected"])
        self.unusable: set[str] = set(saved["unusable"])
        self.baselines = {k: Baseline(**v) for k, v in saved["baselines"].items()}
        self.trials = {int(k): Trial(**v) for k, v in saved["trials"].items()}

    def save(self) -> None:
        with self.lock:
            saved = {
                "source": self.source_digest,
                "rejected": sorted(self.rejected),
                "unusable": sorted(self.unusable),
                "baselines": {k: vars(v) for k, v in self.baselines.copy().items()},
                "trials": {k: vars(v) for k, v in self.trials.copy().items()},
            }
            draft = self.path.with_suffix(".new")
            draft.write_text(json.dumps(saved))
            draft.replace(self.path)
