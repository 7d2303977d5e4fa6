"""Rules files of several shapes: parsing time, matching time, and the longest stall during a reload.

`benchmarks.proxy.faults` measures a reload through the proxy.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import print_table
from expander.rules import RulesFile, parse_rules


def join_words(prefix: str, count: int) -> str:
    return ", ".join(f"{prefix}{number}" for number in range(count))


def repeat_line(template: str, count: int) -> str:
    return "".join(template.format(number, chr(0x4E00 + number % 20_000)) for number in range(count))


SHAPES: dict[str, Callable[[int], str]] = {
    "Solr lines": lambda scale: repeat_line("word{0}, other{0}, long phrase{0}\n", 10_000 * scale),
    "Chinese lines": lambda scale: repeat_line("电脑{1}{0}, 计算机{1}{0}\n", 11_000 * scale),
    "Querqy rules": lambda scale: repeat_line("word{0} =>\n SYNONYM: other{0}\n UP(9): x\n", 9_000 * scale),
    "One line of 1,000 or 10,000 words": lambda scale: join_words("word", 1000 * scale) + "\n",
    "`@block` of 50 or 500 on each side": lambda scale: (
        f"@block {join_words('word', 50 * scale)} => {join_words('other', 50 * scale)}\n"
    ),
}


def measure_cpu_milliseconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return 1000 * (time.process_time() - start_time)


def measure_reload_stall(text: str) -> float:
    """Return the most CPU milliseconds that the process spends between two turns of a polling thread."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "rules.txt")
        path.write_text(text, encoding="utf-8")
        rules_file = RulesFile(path)
        rules_file.get_rules()
        path.write_text(text + "a, b\n", encoding="utf-8")
        stall, remaining_turns = 0.0, 200
        while remaining_turns:
            stall = max(stall, measure_cpu_milliseconds(lambda: time.sleep(0.001)))
            remaining_turns -= rules_file.generation
        return stall


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.disable()
    query, rows = " ".join(f"word{number}" for number in range(1000)), []
    for name, generate_text in SHAPES.items():
        small, large = generate_text(1), generate_text(10)
        parse_times = [
            measure_cpu_milliseconds(lambda text=text: parse_rules(text)) for text in (small, large)
        ]
        rule_set = parse_rules(large).get_rule_set()
        match_time = measure_cpu_milliseconds(lambda r=rule_set: r.find_matches(query, "en", lambda _: ()))
        del rule_set
        figures = (*parse_times, match_time, measure_reload_stall(large))
        rows.append((name, f"{len(large.encode()) / 1e6:.2f}", *(f"{figure:.0f}" for figure in figures)))
    columns = ("File", "MB", "Parse a tenth", "Parse", "Match 1,000 words", "Longest stall in a reload")
    print_table(columns, rows, title="CPU milliseconds")


if __name__ == "__main__":
    main()
