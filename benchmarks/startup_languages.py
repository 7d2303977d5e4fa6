"""`expander expand` as a whole process with many languages built, against English alone."""

import argparse
import os
import sys
from pathlib import Path
from statistics import median

from benchmarks.common import print_table
from benchmarks.startup import ProcessCost, measure_process
from expander.lexicon.first_use import open_lexicon


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("english", type=Path, help="a home with English alone")
    parser.add_argument("many", type=Path, help="a home built with --language es,de,fr,it,pt,nl,pl,ru,zh")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    english_lexicon, many = open_lexicon(arguments.english), open_lexicon(arguments.many)
    count = len(many.about.languages)
    cases = {
        f"{len(english_lexicon.about.languages)} language": (arguments.english, ["baseball"]),
        f"{count} languages": (arguments.many, ["baseball"]),
        f"{count} languages, es→en": (arguments.many, ["perros", "--from", "es", "--to", "en"]),
    }
    program = str(Path(sys.executable).with_name("expander"))
    commands = [[program, "expand", *words, "--home", str(home)] for home, words in cases.values()]
    rounds = [
        [measure_process(command, dict(os.environ)) for command in commands]
        for _ in range(arguments.runs + 1)
    ]
    costs = [ProcessCost(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds[1:], strict=True)]
    rows = [
        [
            name,
            f"{1000 * cost.seconds:.0f} ms",
            f"{cost.seconds / costs[0].seconds:.2f}",
            f"{cost.cpu_seconds / costs[0].cpu_seconds:.2f}",
            f"{cost.megabytes:.0f} MB",
        ]
        for name, cost in zip(cases, costs, strict=True)
    ]
    print_table(["Lexicon", "Time", "Ratio (target 1.2)", "CPU ratio", "Peak memory"], rows)


if __name__ == "__main__":
    main()
