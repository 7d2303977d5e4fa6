"""`benchmark`: validate the input, then compare the methods on each collection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from expander.bench.measures import parse_measures
from expander.bench.methods import MONOLINGUAL_METHODS, MethodSelection, label_methods, read_run_method
from expander.bench.report import Report
from expander.bench.runner import Method
from expander.bench.testbed import Testbed, check_document_source
from expander.engine import Engine
from expander.errors import InputError
from expander.storage.collection import Collection, read_collection
from expander.storage.name_lists import Names
from expander.storage.progress import Progress, ignore_progress


def benchmark(
    engine: Engine,
    collections: Iterable[Collection | str | Path] | Collection | str | Path,
    methods: MethodSelection = (),
    *,
    out: str | Path | None = None,
    progress: Progress = ignore_progress,
    **settings: Any,
) -> Report:
    """Compare `methods` on each collection. `settings` are those of `Experiment` and `Testbed`.

    With `out`, also write the report to that directory.
    """
    experiment = Experiment(collections, methods, **settings)
    if out:
        create_output_directory(Path(out))
    report = experiment.run(engine, progress)
    if out:
        report.write(out)
    return report


class Experiment:
    """A benchmark whose files are read and validated, so that bad input fails before an engine starts."""

    def __init__(
        self,
        collections: Iterable[Collection | str | Path] | Collection | str | Path,
        methods: MethodSelection = (),
        *,
        topics: str | Path | None = None,
        docs: str | Path | None = None,
        split: str = "test",
        queries: int | None = None,
        measures: Names = None,
        baseline: str = "plain",
        runs: Sequence[str | Path] | Mapping[str, str | Path] = (),
        relevant: int = 1,
        **testbed_settings: Any,
    ) -> None:
        if queries is not None and queries < 1:
            raise InputError(f"queries is {queries}. Use at least 1, or omit it to run every query.")
        parse_measures(measures, relevant)
        self._methods, self._testbed_settings = label_methods(methods), testbed_settings
        self._measures, self._baseline, self._relevant = measures, baseline, relevant
        source_language = testbed_settings.get("from_language")
        is_translated = source_language != (testbed_settings.get("to_language") or "en")
        self.collections: list[Collection] = []
        for source in [collections] if isinstance(collections, Collection | str | Path) else collections:
            collection = (
                source
                if isinstance(source, Collection)
                else read_collection(
                    source,
                    topics=topics,
                    docs=docs,
                    id_field=testbed_settings.get("id_field"),
                    split=split,
                    language=source_language if is_translated else None,
                )
            )
            has_search = bool(testbed_settings.get("fields") or testbed_settings.get("template"))
            check_document_source(collection, testbed_settings.get("index"), has_search=has_search)
            name = _make_unique_name(collection.name, {other.name for other in self.collections})
            self.collections.append(replace(collection.sample(queries) if queries else collection, name=name))
        self._runs = self._read_runs(runs)

    def run(self, engine: Engine, progress: Progress = ignore_progress) -> Report:
        report = Report(engine.describe_version(), [])
        for collection in self.collections:
            with Testbed(engine, collection, progress=progress, **self._testbed_settings) as testbed:
                methods = self._methods or label_methods(testbed.list_default_methods())
                report.collections.append(
                    testbed.compare(
                        methods | self._runs,
                        measures=self._measures,
                        baseline=self._baseline,
                        relevant=self._relevant,
                    )
                )
        return report

    def _read_runs(self, runs: Sequence[str | Path] | Mapping[str, str | Path]) -> dict[str, Method]:
        if runs and len(self.collections) != 1:
            raise InputError(f"A TREC run answers one collection, but {len(self.collections)} are given.")
        if isinstance(runs, Mapping):
            labeled_paths = list(runs.items())
        else:
            paths = [runs] if isinstance(runs, str | Path) else runs
            labeled_paths = [(Path(Path(path).name.removesuffix(".gz")).stem, path) for path in paths]
        methods: dict[str, Method] = {}
        for label, path in labeled_paths:
            unique_label = _make_unique_name(
                label, {"plain", *(self._methods or MONOLINGUAL_METHODS), *methods}
            )
            methods[unique_label] = read_run_method(Path(path), self.collections[0])
        return methods


def create_output_directory(directory: Path) -> None:
    """Create `directory` and check that it is writable, before a long run rather than after it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(f"Cannot write in {directory}: {error.strerror}. Choose another --out.") from error


def _make_unique_name(name: str, used_names: set[str]) -> str:
    candidates = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in used_names)
