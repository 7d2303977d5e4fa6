"""The bundled index templates, and installing them without modifying any other template."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec

from expander.engine.client import Engine
from expander.engine.errors import EngineError
from expander.storage.json_types import Json

_PACKAGE = Path(__file__).resolve().parent.parent
_OWNER = {"managed_by": "expander"}
# The engine refuses to simulate a template whose patterns overlap those of another of the same priority.
_UNUSED_PRIORITY = 1_987_654_321


def read_template(name: str) -> Json:
    """Return a component template from `index_templates/`: text, languages, tags or synonyms."""
    # A wheel holds the directory in the package, and a checkout beside it.
    directory = _PACKAGE / "index_templates"
    directory = directory if directory.is_dir() else _PACKAGE.parent / "index_templates"
    return msgspec.json.decode((directory / f"{name}.json").read_bytes(), type=Json)


def build_text_template(analyzer: str) -> Json:
    template = read_template("text")
    template["template"]["mappings"]["dynamic_templates"][0]["expander_text"]["mapping"]["analyzer"] = (
        analyzer
    )
    return template


def build_synonyms_template(
    *, rules: Sequence[str] | None = None, synonyms_set: str | None = None, path: str | None = None
) -> Json:
    """Return the search analyzer with rules that are inline, in a synonyms set, or in a file on each node."""
    template = read_template("synonyms")
    synonyms = template["template"]["settings"]["analysis"]["filter"]["expander_synonyms"]
    default_path = synonyms.pop("synonyms_path")
    if rules is not None:
        del synonyms["updateable"]
        synonyms["synonyms"] = list(rules)
    elif synonyms_set:
        synonyms["synonyms_set"] = synonyms_set
    else:
        synonyms["synonyms_path"] = path or default_path
    return template


def build_index_template(patterns: Sequence[str], components: Sequence[str]) -> Json:
    return {"index_patterns": list(patterns), "composed_of": list(components), "version": 1, "_meta": _OWNER}


def install_templates(
    engine: Engine, components: Mapping[str, Json], indices: Mapping[str, Json]
) -> dict[str, str]:
    """Install component and index templates, and return for each name whether it was created or updated.

    Nothing is written if a name belongs to another template, or if index patterns would overlap.
    """
    templates = [("component_template", *item) for item in components.items()]
    templates += [("index_template", *item) for item in indices.items()]
    exists = {(kind, name): _is_installed(engine, kind, name) for kind, name, _ in templates}
    for name, template in indices.items():
        _check_overlap(engine, name, template["index_patterns"])
    for kind, name, template in templates:
        # With `create`, the engine rejects a name that was taken after the check.
        engine.request("PUT", _build_template_path(kind, name), template, {"create": not exists[kind, name]})
    return {name: "updated" if existing else "created" for (_, name), existing in exists.items()}


def require_synonyms_set(engine: Engine, name: str) -> None:
    """Elasticsearch accepts a template that names a missing set, and then leaves its new indices red."""
    try:
        engine.request("GET", f"/_synonyms/{quote(name, safe='')}", params={"size": 1})
    except EngineError as error:
        if error.status not in (400, 404, 405):
            raise
        raise EngineError(
            f"The cluster has no synonyms set {name!r}, so nothing was installed. Create the set first. "
            "--synonyms-set needs Elasticsearch 8.10 or later.",
            status=error.status,
        ) from error


def _build_template_path(kind: str, name: str) -> str:
    return f"/_{kind}/{quote(name, safe='')}"


def _is_installed(engine: Engine, kind: str, name: str) -> bool:
    try:
        existing = engine.request("GET", _build_template_path(kind, name))[f"{kind}s"]
    except EngineError as error:
        if error.status == 404:
            return False
        raise
    if any(not _OWNER.items() <= entry[kind].get("_meta", {}).items() for entry in existing):
        raise EngineError(
            f"The {kind.replace('_', ' ')} {name} is not Expander's, so nothing was installed. "
            "Choose other names with --prefix."
        )
    return bool(existing)


def _check_overlap(engine: Engine, name: str, patterns: Sequence[str]) -> None:
    """Only one index template applies to an index, so a second one would disable the first."""
    simulated_template = {"index_patterns": list(patterns), "priority": _UNUSED_PRIORITY}
    overlapping = engine.request("POST", "/_index_template/_simulate", simulated_template).get(
        "overlapping", ()
    )
    if conflicts := sorted(template["name"] for template in overlapping if template["name"] != name):
        raise EngineError(
            f"The pattern {','.join(patterns)} overlaps the template {', '.join(conflicts)}, so nothing was "
            "installed. Leave out --pattern, and add the components to that template's composed_of."
        )
