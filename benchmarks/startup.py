"""`expander expand` as a whole process, against a script that looks the same word up with NLTK.

The target is a tenth of the script's time and a third of its memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.common import print_table
from expander.builder.database import BUNDLED
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home

NLTK_SCRIPT = """
import sys
from nltk.corpus import wordnet
for synset in wordnet.synsets(sys.argv[1]):
    print(synset.name(), synset.lemma_names())
"""

# A child's peak memory starts from its parent's, so a bare interpreter starts each process.
LAUNCHER = """
import os, sys, time
actions = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=actions), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(bool(status))
"""


class ProcessCost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure_process(command: list[str], environment: dict[str, str]) -> ProcessCost:
    output = subprocess.check_output([sys.executable, "-IS", "-c", LAUNCHER, *command], env=environment)
    seconds, cpu_seconds, peak = map(float, output.split())
    return ProcessCost(seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def measure_startup(runs: int = 9, word: str = "baseball") -> tuple[ProcessCost, ProcessCost]:
    """Return the median cost of Expander and of NLTK, which run alternately. Neither's first run counts."""
    open_lexicon(find_home())
    commands = (
        [str(Path(sys.executable).with_name("expander")), "expand", word],
        [sys.executable, "-c", NLTK_SCRIPT, word],
    )
    with tempfile.TemporaryDirectory() as data, zipfile.ZipFile(BUNDLED) as archive:
        # NLTK is faster with unpacked files.
        archive.extractall(Path(data, "corpora"))
        environment = {**os.environ, "NLTK_DATA": data}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        rounds = [[measure_process(command, environment) for command in commands] for _ in range(runs + 1)][
            1:
        ]
    expander_cost, nltk_cost = (
        ProcessCost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)
    )
    return expander_cost, nltk_cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--word", default="baseball")
    expander_cost, nltk_cost = measure_startup(**vars(parser.parse_args()))
    rows = [
        (
            name,
            f"{value * scale:,.0f} {unit}",
            f"{peer_value * scale:,.0f} {unit}",
            f"1/{peer_value / value:.1f}",
            target,
        )
        for name, value, peer_value, scale, unit, target in (
            ("Time", expander_cost.seconds, nltk_cost.seconds, 1000, "ms", "1/10"),
            ("CPU time", expander_cost.cpu_seconds, nltk_cost.cpu_seconds, 1000, "ms", ""),
            ("Peak memory", expander_cost.megabytes, nltk_cost.megabytes, 1, "MB", "1/3"),
        )
    ]
    print_table(("", "`expander expand`", "NLTK script", "Share", "Target"), rows)


if __name__ == "__main__":
    main()
