"""How often the configured model's rules say what an intent meant: python benchmarks/interview.py [GROUP [START [END]]]

The groups are those of tests/interview/intents.toml. Suggested answers are taken, as with --auto-approve.
"""

import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

from forge.core.events import ignore
from forge.core.settings import load_settings
from forge.models import open_model

LEAST_RIGHT = 0.75
MOST_WRONG = 0.05


def main(group: str = "unseen", start: str = "0", end: str = "") -> int:
    support = SimpleNamespace(**run_path(str(Path(__file__).parents[1] / "tests" / "support" / "interview.py")))
    intents = support.INTENTS[group][int(start) : int(end) if end else None]
    results: Counter[str] = Counter()
    with closing(open_model(load_settings(), ignore)) as model:
        for intent in intents:
            dialogue, started = support.Scripted(model.complete), time.monotonic()
            result, why = support.outcome(intent, dialogue)
            results[result] += 1
            print(f"{result:8}{time.monotonic() - started:4.0f} s  {intent['text']}\n{why}".rstrip(), flush=True)
    print(f"{results['right']} right, {results['stopped']} stopped, {results['wrong']} wrong")
    return int(results["right"] < LEAST_RIGHT * len(intents) or results["wrong"] > MOST_WRONG * len(intents))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
