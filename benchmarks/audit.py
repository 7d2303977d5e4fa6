"""The time of `expander audit` beside the engine's own time, and its memory as a log repeats itself.

    python -m benchmarks.audit [--queries 10000] [--model sentence-transformers/all-MiniLM-L6-v2]

The engine's own time is that of replaying the audit's plain and expanded searches, already serialized, in the
same batches and at the same concurrency. The queries are runs of one to three words from product titles.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter, process_time

from benchmarks.common import connect_engine, get_data_path, print_table
from expander import Expander
from expander.audit import AuditSetup, audit_queries
from expander.audit.runner import DEFAULT_CONCURRENCY
from expander.encoder import load_encoder
from expander.engine import Engine
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home, get_lexicon_path
from expander.storage.readers import read_documents
from expander.tuner import tune_index

_MEASURE_MEMORY = (
    "import sys; from expander.audit import read_query_log; read_query_log(sys.argv[1]); "
    "print(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
)


class SearchRecordingEngine(Engine):
    """Keeps the `_msearch` requests of plain and expanded searches. Only those have `"size":10`."""

    def __init__(self, url):
        super().__init__(url)
        self.recorded_requests = []

    def request(self, method, path, body=None, params=None):
        if isinstance(body, bytes) and b'"size":10,' in body:
            self.recorded_requests.append((method, path, body))
        return super().request(method, path, body, params)


def generate_queries(titles, query_count):
    generator, queries = random.Random(0), set()
    while len(queries) < query_count:
        words = generator.choice(titles).split()
        start = generator.randrange(len(words))
        queries.add(" ".join(words[start : start + generator.randint(1, 3)]))
    return sorted(queries)


def replay_requests(engine, requests):
    start_time = perf_counter()
    with ThreadPoolExecutor(DEFAULT_CONCURRENCY) as executor:
        for _ in executor.map(lambda request: engine.request(*request), requests):
            pass
    return perf_counter() - start_time


def measure_memory(queries, repeat_count, directory):
    path = directory / "log.txt"
    with path.open("w") as file:
        file.writelines(["\n".join(queries) + "\n"] * repeat_count)
    return int(subprocess.check_output([sys.executable, "-c", _MEASURE_MEMORY, path])) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--model", default="none", help="The encoder. With one, a run takes minutes.")
    parser.add_argument("--index", help="An existing index with a profile in EXPANDER_HOME.")
    arguments = parser.parse_args()
    corpus_path = get_data_path("retrieval", "walmart-amazon", "corpus.jsonl")
    titles = [document["title"] for document in read_documents(corpus_path)]
    queries = generate_queries(titles, arguments.queries)
    with ExitStack() as stack:
        engine = stack.enter_context(connect_engine())
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        index, home = arguments.index, None
        if not index:
            index, home = f"expander-audit-{uuid.uuid4().hex[:8]}", directory
            shutil.copyfile(open_lexicon(find_home(None)).path, get_lexicon_path(home))
            engine.create_index(index, {"properties": {"title": {"type": "text", "analyzer": "english"}}})
            stack.callback(engine.delete_index, index)
            engine.bulk(index, enumerate({"title": title} for title in titles))
        encoder = load_encoder(arguments.model) or "none"
        if home:
            tune_index(engine, index, home=home, model=encoder)
        setup = AuditSetup("balanced", Expander.load(home, model=encoder))
        recorder = stack.enter_context(SearchRecordingEngine(engine.url))
        start_time, start_cpu_time = perf_counter(), process_time()
        audit_queries(Counter(queries), recorder, index, [setup])
        audit_seconds, cpu_seconds = perf_counter() - start_time, process_time() - start_cpu_time
        engine_seconds = replay_requests(engine, recorder.recorded_requests)
        seconds = [f"{value:.1f} s" for value in (audit_seconds, cpu_seconds, engine_seconds)]
        print_table(
            ["Distinct queries", "Audit", "Audit's CPU", "Engine alone", "Ratio", "Target"],
            [[f"{len(queries):,}", *seconds, f"{audit_seconds / engine_seconds:.2f}", "1.5"]],
            title=f"{engine.describe_version()}, {len(titles):,} documents",
        )
        rows = [
            [f"{len(queries) * n:,}", f"{measure_memory(queries, n, directory):.0f} MB"] for n in (1, 200)
        ]
        print_table(["Lines in the log", "Peak memory after reading it"], rows)


if __name__ == "__main__":
    main()
