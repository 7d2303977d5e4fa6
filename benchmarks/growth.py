"""Each feature through each interface, at a usual size and at ten times that. Time should grow no faster.

EXPANDER_HOME must hold a lexicon with Spanish. `build` and `tune` on an index have their own benchmarks.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import httpx
from elasticsearch import Elasticsearch

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import connect_engine, get_data_path, print_table
from benchmarks.generated import generate_abstracts
from benchmarks.proxy import processes
from benchmarks.proxy.load import build_search_body, create_home, generate_keyword_queries
from expander import Expander
from expander.audit import AuditSetup, audit_queries
from expander.bench.indices import build_text_mappings, create_temporary_index
from expander.engine import Engine
from expander.search.options import Options
from expander.storage.readers import read_documents
from expander.tuner import tune_documents, tune_index

type Call = Callable[[], object]
type CallsByInterface = dict[str, Call]


class JobFactory:
    """Each `prepare_` method builds a job of a given size, on input that no earlier job has used."""

    def __init__(self, home: Path, index: str, engine_url: str, proxy: httpx.Client) -> None:
        self.home, self.index, self.engine_url, self.proxy = home, index, engine_url, proxy
        self.client = Elasticsearch(engine_url)
        self.expander = Expander.load(home)
        self.documents = generate_abstracts(10**6, seed=1)
        self.texts = generate_keyword_queries(list(islice(self.documents, 2000)))
        questions = read_documents(get_data_path("retrieval", "xquad-es", "queries.jsonl"))
        self.spanish_questions = cycle([question["text"] for question in questions])

    def _bind_command(self, *arguments: object) -> Call:
        command = [sys.executable, "-m", "expander", *map(str, arguments), "--home", str(self.home)]
        return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def _bind_post(self, path: str, **content: object) -> Call:
        return lambda: self.proxy.post(path, **content).raise_for_status()

    def _bind_expand(self, text: str, flags: list[str], **options: object) -> CallsByInterface:
        json_options = {name.removesuffix("_language"): value for name, value in options.items()}
        return {
            "library": partial(self.expander.expand, text, index=self.index, **options),
            "command": self._bind_command("expand", text, "--index", self.index, *flags),
            "HTTP": self._bind_post(
                "/_expander/expand", json={"text": text, "index": self.index, **json_options}
            ),
        }

    def _bind_search(self, body: dict, **options: object) -> CallsByInterface:
        return {
            "library": partial(self.expander.search, self.client, index=self.index, body=body, **options),
            "HTTP": self._bind_post(f"/{self.index}/_search", json=body | {"ext": {"expander": options}}),
        }

    def _take_text(self, word_count: int) -> str:
        return " ".join(islice(self.texts, word_count // 3))

    def _write_file(self, name: str, text: str) -> Path:
        (self.home / name).write_text(text, encoding="utf-8")
        return self.home / name

    def prepare_tune(self, document_count: int) -> CallsByInterface:
        documents = list(islice(self.documents, document_count))
        path = self._write_file("documents.jsonl", "\n".join(map(json.dumps, documents)))
        return {
            "library": partial(tune_documents, "grown", documents, home=self.home),
            "command": self._bind_command("tune", "grown", "--docs", path),
        }

    def prepare_tag(self, document_count: int) -> CallsByInterface:
        text = "\n".join(document["text"] for document in islice(self.documents, document_count))
        return {
            "library": partial(self.expander.tag, text),
            "command": self._bind_command("tag", self._write_file("text.txt", text)),
            "HTTP": self._bind_post("/_expander/tag", json={"text": text}),
        }

    def prepare_expand(self, word_count: int) -> CallsByInterface:
        return self._bind_expand(self._take_text(word_count), [])

    def prepare_literal(self, word_count: int) -> CallsByInterface:
        return self._bind_expand(self._take_text(word_count), ["--mode=literal"], mode="literal")

    def prepare_refine(self, word_count: int) -> CallsByInterface:
        choices = ((word, self.expander.senses(word)) for text in self.texts for word in text.split())
        senses = dict(islice(((word, c[-1].ids[0]) for word, c in choices if len(c) > 1), word_count))
        flags = [f"--sense={word}={sense}" for word, sense in senses.items()]
        return self._bind_expand(", ".join(senses), flags, senses=senses)

    def prepare_translate(self, question_count: int, language: str = "es") -> CallsByInterface:
        text = " ".join(islice(self.spanish_questions, question_count))
        return self._bind_expand(text, [f"--from={language}"], from_language=language)

    def prepare_auto(self, question_count: int) -> CallsByInterface:
        return self.prepare_translate(question_count, "auto")

    def prepare_rules(self, rule_count: int) -> CallsByInterface:
        """Load a Querqy file and expand one text. The service loads rules outside requests."""
        rules = (text.split() for text in islice(self.texts, rule_count))
        content = "".join(f"{a} {b} =>\n  SYNONYM: {c}\n  UP(2): {b}\n" for a, b, c in rules)
        path, text = self._write_file("rules.txt", content), self._take_text(3)
        return {
            "library": lambda: Expander.load(self.home, rules=path).expand(text),
            "command": self._bind_command("expand", text, "--rules", path),
        }

    def prepare_feedback(self, word_count: int) -> CallsByInterface:
        return self._bind_search(build_search_body(self._take_text(word_count)), feedback=True)

    def prepare_summary(self, word_count: int) -> CallsByInterface:
        return self._bind_search(build_search_body(self._take_text(word_count)), summary=True)

    def prepare_relax(self, word_count: int) -> CallsByInterface:
        match = {"text": {"query": self._take_text(word_count), "operator": "and"}}
        return self._bind_search({"query": {"match": match}}, relax=True)

    def prepare_template(self, word_count: int) -> CallsByInterface:
        body = {"source": build_search_body("{{text}}"), "params": {"text": self._take_text(word_count)}}
        return {"HTTP": self._bind_post(f"/{self.index}/_search/template", json=body)}

    def prepare_msearch(self, item_count: int) -> CallsByInterface:
        batch = "".join(
            f"{{}}\n{json.dumps(build_search_body(text))}\n" for text in islice(self.texts, item_count)
        )
        headers = {"content-type": "application/x-ndjson"}
        return {"HTTP": self._bind_post(f"/{self.index}/_msearch", content=batch, headers=headers)}

    def prepare_audit(self, query_count: int) -> CallsByInterface:
        path = self._write_file("queries.txt", "\n".join(islice(self.texts, query_count)))
        setups = [AuditSetup("default", self.expander, Options())]
        arguments = [path, "--url", self.engine_url, "--index", self.index, "--json"]
        return {
            "library": partial(
                audit_queries,
                Counter(islice(self.texts, query_count)),
                Engine(self.engine_url),
                self.index,
                setups,
            ),
            "command": self._bind_command("audit", *arguments),
        }


class JobSize(NamedTuple):
    usual_size: int
    unit: str
    round_count: int
    """The mean is over this many rounds. If there are several, one more runs first as a warm-up."""


JOB_SIZES = {
    "tune": JobSize(50, "documents", 1),
    "tag": JobSize(10, "abstracts", 1),
    "expand": JobSize(3, "words", 3),
    "literal": JobSize(3, "words", 3),
    "refine": JobSize(1, "words", 3),
    "translate": JobSize(1, "questions", 2),
    "auto": JobSize(1, "questions", 2),
    "rules": JobSize(1000, "rules", 1),
    "feedback": JobSize(3, "words", 7),
    "summary": JobSize(3, "words", 7),
    "relax": JobSize(3, "words", 7),
    "template": JobSize(3, "words", 7),
    "msearch": JobSize(10, "searches", 3),
    "audit": JobSize(50, "queries", 1),
}


def measure_growth(factory: JobFactory, name: str) -> Iterator[tuple[str, ...]]:
    usual_size, unit, round_count = JOB_SIZES[name]
    durations = defaultdict(lambda: {1: [], 10: []})
    for scale in [1, 10] * (round_count + (round_count > 1)):
        for interface, call in getattr(factory, f"prepare_{name}")(scale * usual_size).items():
            start_time = time.perf_counter()
            call()
            durations[interface][scale].append(1000 * (time.perf_counter() - start_time))
    for interface, samples in durations.items():
        usual_ms, large_ms = (fmean(values[-round_count:]) for values in samples.values())
        figures = f"{usual_ms:,.1f}", f"{large_ms:,.1f}", f"{large_ms / usual_ms:.1f}"
        yield name, interface, f"{usual_size:,} {unit}", *figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOB_SIZES, nargs="+", default=JOB_SIZES)
    parser.add_argument("--documents", type=int, default=2000, help="in the index that is searched")
    arguments = parser.parse_args()
    documents = (
        (str(number), document) for number, document in enumerate(generate_abstracts(arguments.documents))
    )
    with (
        connect_engine() as engine,
        create_home() as home,
        create_temporary_index(engine, documents, build_text_mappings("english"), {}) as index,
    ):
        tune_index(engine, index, home=home, model=load_cached_encoder())
        with (
            processes.run_expander(home, engine.url) as server,
            httpx.Client(base_url=server.url, timeout=120, trust_env=False) as proxy,
        ):
            factory = JobFactory(home, index, engine.url, proxy)
            rows = [row for name in arguments.only for row in measure_growth(factory, name)]
        columns = ("Job", "Interface", "Usual size", "ms", "At ten times, ms", "Growth")
        print_table(columns, rows, title=engine.describe_version())


if __name__ == "__main__":
    main()
