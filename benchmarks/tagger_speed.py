"""The tagger's speed beside NLTK's look-up of the same nouns, and its memory on a large file."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.generated import generate_abstracts
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home
from expander.tagging import Tagger

BATCH_SIZE = 2_000


class PassTimes(NamedTuple):
    """CPU seconds."""

    load: float
    first_pass: float
    """For a pass over the texts with nothing cached."""
    second_pass: float


class CommandUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of resident memory."""


def measure_cpu_seconds[T](function: Callable[[T], object], items: Iterable[T]) -> float:
    start_time = time.process_time()
    for item in items:
        function(item)
    return time.process_time() - start_time


def measure_speed(texts: Sequence[str]) -> tuple[int, PassTimes, PassTimes]:
    """Return the noun count, and the times of the tagger and of NLTK, which is given the nouns.

    The two take turns in batches, so that a change in the machine's load affects both.
    """
    from benchmarks.nltk_peer import load_nltk_wordnet

    tagger = Tagger(open_lexicon(find_home()))
    batches = [
        (batch, [tag.text.replace(" ", "_") for text in batch for tag in tagger.tag(text)])
        for batch in batched(texts, BATCH_SIZE, strict=False)
    ]
    del tagger
    start_time = time.process_time()
    tagger = Tagger(open_lexicon(find_home()))
    tagger_seconds = [time.process_time() - start_time, 0.0, 0.0]
    start_time = time.process_time()
    with load_nltk_wordnet() as wordnet:
        nltk_seconds = [time.process_time() - start_time, 0.0, 0.0]
        for pass_number in (1, 2):
            for batch, nouns in batches:
                tagger_seconds[pass_number] += measure_cpu_seconds(tagger.tag, batch)
                nltk_seconds[pass_number] += measure_cpu_seconds(partial(wordnet.synsets, pos="n"), nouns)
    return sum(len(nouns) for _, nouns in batches), PassTimes(*tagger_seconds), PassTimes(*nltk_seconds)


def run_command(*arguments: str) -> CommandUsage:
    """CommandUsage an `expander` command, and discard its output."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "expander", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"expander {' '.join(arguments)} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return CommandUsage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def measure_memory(megabytes: float, *, line_breaks: bool) -> CommandUsage:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "corpus.txt")
        with path.open("wb") as file:
            for document in generate_abstracts(sys.maxsize):
                file.write((" ".join(document["text"].split()) + ("\n" if line_breaks else " ")).encode())
                if file.tell() >= megabytes * 1e6:
                    break
        return run_command("tag", str(path), "--model", "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="*", default=[1000, 20_000], help="for the speed")
    parser.add_argument("--megabytes", type=float, nargs="*", default=[10], help="for the memory")
    arguments = parser.parse_args()

    # Memory first: a child's peak starts at its parent's size.
    rows = []
    for megabytes in arguments.megabytes:
        for line_breaks in (True, False):
            run = measure_memory(megabytes, line_breaks=line_breaks)
            name = f"{megabytes:g} MB, {'with' if line_breaks else 'no'} line breaks"
            rows.append((name, f"{run.cpu_seconds:.0f}", f"{run.megabytes:.0f}"))
    print_table(("`expander tag` on", "CPU seconds", "Peak MB"), rows)

    rows = []
    for count in arguments.documents:
        nouns, tagger_times, nltk_times = measure_speed(
            [document["text"] for document in generate_abstracts(count)]
        )
        for name, tagger_seconds, nltk_seconds in (
            (
                "from the start",
                tagger_times.load + tagger_times.first_pass,
                nltk_times.load + nltk_times.first_pass,
            ),
            ("without loading", tagger_times.first_pass, nltk_times.first_pass),
            ("second pass", tagger_times.second_pass, nltk_times.second_pass),
        ):
            rows.append(
                (
                    f"{nouns:,} nouns, {name}",
                    f"{tagger_seconds:.2f}",
                    f"{nltk_seconds:.2f}",
                    f"{nltk_seconds / tagger_seconds:.1f}x",
                )
            )
    print_table(("CPU seconds", "Tagger", "NLTK look-up", "Ratio"), rows)


if __name__ == "__main__":
    main()
