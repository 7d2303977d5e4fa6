"""Searches that never repeat, and load generators to send them."""

import http.client
import json
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.generated import generate_abstracts
from benchmarks.proxy.processes import INDEX, Server, find_program
from expander.encoder import load_encoder
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home
from expander.text.stop_words import get_stop_words
from expander.tuner import tune_documents

_WRK_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
function init(arguments)
  texts, index = {}, 0
  for line in io.lines(arguments[1]) do texts[#texts + 1] = line end
end
function request()
  index = index + 1
  return wrk.format(nil, nil, nil, '{"query":{"match":{"text":"' .. texts[(index - 1) % #texts + 1] .. '"}}}')
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%d, %d, %d, %d, %d]", summary.requests, summary.duration,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(50), latency:percentile(99)))
end
"""
_MAX_REQUESTS_PER_SECOND = 12_000
"""Enough texts per second that Expander never sees one twice. nginx is faster, but caches nothing."""


class LoadResult(NamedTuple):
    requests: int
    seconds: float
    errors: int
    median_ms: float
    p99_ms: float


class Throughput(NamedTuple):
    per_second: float
    per_cpu_second: float
    """Of the proxy's process. It equals `per_second` when the proxy has a core to itself."""


def generate_keyword_queries(documents: Sequence[dict[str, str]], seed: int = 0) -> Iterator[str]:
    """Yield distinct queries, each of three content words from one document."""
    stop_words = get_stop_words("en")
    words = [sorted(set(re.findall(r"[a-z]{3,}", d["text"].lower())) - stop_words) for d in documents]
    words = [document_words for document_words in words if len(document_words) >= 3]
    generator, seen = random.Random(seed), set()
    while True:
        if (text := " ".join(generator.sample(generator.choice(words), 3))) not in seen:
            seen.add(text)
            yield text


def build_search_body(text: str) -> dict:
    return {"query": {"match": {"text": text}}}


def run_wrk(url: str, texts: Iterator[str], *, connections: int, seconds: int) -> LoadResult:
    with tempfile.TemporaryDirectory() as directory:
        script, queries = Path(directory, "load.lua"), Path(directory, "queries")
        script.write_text(_WRK_SCRIPT)
        queries.write_text("\n".join(islice(texts, seconds * _MAX_REQUESTS_PER_SECOND)))
        flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script]
        output = subprocess.check_output(
            [find_program("wrk"), *flags, f"{url}/{INDEX}/_search", "--", queries]
        )
    requests, duration, errors, median, p99 = json.loads(output.splitlines()[-1])
    return LoadResult(requests, duration / 1e6, errors, median / 1000, p99 / 1000)


def measure_throughput(server: Server, texts: Iterator[str], seconds: int) -> Throughput:
    """Send searches over 16 connections."""
    start_cpu_seconds = server.get_cpu_seconds()
    result = run_wrk(server.url, texts, connections=16, seconds=seconds)
    if result.errors:
        raise RuntimeError(f"{server.url} failed {result.errors} of {result.requests} requests.")
    cpu_seconds = server.get_cpu_seconds() - start_cpu_seconds
    # Wait for the requests that wrk abandoned, so that they do not slow the next measurement.
    measure_latencies(server.url, [next(texts)])
    return Throughput(result.requests / result.seconds, result.requests / cpu_seconds)


def measure_latencies(url: str, texts: Sequence[str]) -> list[float]:
    """Send each text once, in sequence on one connection, and return each latency in milliseconds."""
    latencies = []
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)) as connection:
        connection.connect()
        for text in texts:
            body = json.dumps(build_search_body(text)).encode()
            start_time = time.perf_counter()
            connection.request("POST", f"/{INDEX}/_search", body, {"content-type": "application/json"})
            response = connection.getresponse()
            content = response.read()
            latencies.append(1000 * (time.perf_counter() - start_time))
            if response.status != 200:
                raise RuntimeError(f"{url} answered {response.status}: {content[:300]!r}")
    return latencies


class Workload(NamedTuple):
    documents: list[dict[str, str]]
    texts: Iterator[str]
    tuned_home: Path
    """A home with a profile of the documents."""
    untuned_home: Path


@contextmanager
def create_home(documents: Sequence[dict[str, str]] = ()) -> Iterator[Path]:
    """Yield a temporary home with the user's lexicon, encoder and sense vectors, tuned on `documents`."""
    lexicon = open_lexicon(find_home())
    load_encoder()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        (home / lexicon.path.name).symlink_to(lexicon.path.resolve())
        for name in "models", "vectors":
            if (find_home() / name).exists():
                (home / name).symlink_to((find_home() / name).resolve())
        if documents:
            tune_documents(INDEX, documents, home=home, fields=["title", "text"], model=load_cached_encoder())
        yield home


@contextmanager
def create_workload(document_count: int) -> Iterator[Workload]:
    documents = list(generate_abstracts(document_count))
    with create_home(documents) as tuned, create_home() as untuned:
        yield Workload(documents, generate_keyword_queries(documents), tuned, untuned)
