"""Check that a built wheel and a git URL, each installed outside the checkout, run the main job.

The git URL installs the last commit, and the wheel the working tree. It also checks that the dependencies
have wheels for x86-64 and Arm, and runs docs/recipes.md with the libraries that it uses.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import venv
import zipfile
from pathlib import Path

from expander.engine import Engine, EngineError
from expander.local import ensure_engine

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ("--constraint", ROOT / "constraints.txt")
RECIPE_PACKAGES = ("langchain-elasticsearch", "pyterrier")
RECIPE_SCRIPT = """
import pathlib, sys
sys.path.append(sys.argv[1])
from expander.demo import load_catalogue
from expander.engine import Engine
from expander.tuner import tune_index
from tests.support.documentation import run_examples
from tests.support.serving import run_service

engine, index = Engine(sys.argv[2]), sys.argv[3]
load_catalogue(engine, index)
try:
    tune_index(engine, index)
    # Elastic's client rejects OpenSearch, so a proxy that expands nothing stands in for Elasticsearch.
    with (
        run_service(upstream=engine.url, adapt_clients=True, mode="off") as cluster_url,
        run_service(upstream=engine.url, adapt_clients=True) as proxy_url,
    ):
        urls = {"http://localhost:9200": cluster_url, "http://localhost:9280": proxy_url}
        run_examples(pathlib.Path(sys.argv[1], "docs", "recipes.md"), {'"shop"': repr(index), **urls})
finally:
    engine.delete_index(index)
"""


def check_wheels(directory: Path) -> None:
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for machine in "x86_64", "aarch64":
        platforms = [f"--platform=manylinux{tag}_{machine}" for tag in ("2014", "_2_24", "_2_28")]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--target", directory]
        subprocess.run([*pip, "--only-binary=:all:", *platforms, *CONSTRAINTS, *dependencies], check=True)


def build_wheel(directory: Path) -> Path:
    subprocess.run([sys.executable, "-m", "build", "--quiet", "--outdir", directory, ROOT], check=True)
    (wheel,) = directory.glob("*.whl")
    notices = {Path(name).name for name in zipfile.ZipFile(wheel).namelist() if "/licenses/" in name}
    assert notices >= {"LICENSE", "NOTICE"}, notices
    return wheel


def install_packages(directory: Path, *arguments: object) -> None:
    pip = [sys.executable, "-m", "pip", "--python", directory / "bin" / "python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", *arguments], check=True)


def build_environment(directory: Path) -> dict[str, str]:
    environment = {
        name: value for name, value in os.environ.items() if not re.match("EXPANDER_|PYTHON", name)
    }
    return environment | {"EXPANDER_HOME": str(directory / "home")}


def run_recipes(directory: Path, url: str) -> None:
    install_packages(directory, *RECIPE_PACKAGES)
    command = [
        directory / "bin" / "python",
        "-c",
        RECIPE_SCRIPT,
        ROOT,
        url,
        f"expander-test-recipes-{os.getpid()}",
    ]
    subprocess.run(command, cwd=directory, env=build_environment(directory), check=True)


def run_main_job(directory: Path, url: str) -> None:
    """Compile the lexicon, load and tune the sample, then search it plain, expanded and refined."""
    program, environment = directory / "bin" / "expander", build_environment(directory)
    output = subprocess.check_output(
        [program, "expand", "baseball", "--json"], cwd=directory, env=environment
    )
    assert "softball" in {addition["text"] for addition in json.loads(output)["words"][0]["additions"]}
    bench = subprocess.run([program, "bench", directory], env=environment, capture_output=True, text=True)
    assert bench.returncode == 1 and "[bench]" in bench.stderr, bench.stderr

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    index = f"expander-test-{port}"
    command = [program, "demo", "--url", url, "--index", index, "--port", str(port)]
    with subprocess.Popen(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL) as demo:
        try:
            proxy = Engine(f"http://127.0.0.1:{port}")
            wait_until_ready(proxy, demo)
            plain, expanded, refined = (
                search_ids(proxy, index, options)
                for options in ({"mode": "off"}, {}, {"senses": {"baseball": "ball"}})
            )
        finally:
            demo.terminate()
    assert plain and set(plain) < set(expanded), (plain, expanded)
    assert refined[:5] != expanded[:5], refined


def wait_until_ready(proxy: Engine, demo: subprocess.Popen) -> None:
    deadline = time.monotonic() + 300
    while demo.poll() is None and time.monotonic() < deadline:
        try:
            proxy.request("GET", "/_expander/health")
            return
        except EngineError:
            time.sleep(0.25)
    sys.exit("The demo did not start serving.")


def search_ids(proxy: Engine, index: str, options: dict) -> list[str]:
    query = {"multi_match": {"query": "baseball", "fields": ["title", "description"]}}
    response = proxy.search(index, {"query": query, "size": 200, "ext": {"expander": options}})
    return [hit["_id"] for hit in response["hits"]["hits"]]


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        ensure_engine(os.environ.get("EXPANDER_TEST_URL")) as url,
    ):
        check_wheels(Path(temporary_directory))
        sources = {"wheel": str(build_wheel(Path(temporary_directory))), "git": f"git+{ROOT.as_uri()}"}
        for name, source in sources.items():
            directory = Path(temporary_directory, name)
            venv.create(directory)
            install_packages(directory, *CONSTRAINTS, source)
            run_main_job(directory, url)
            print(f"Installed from {name}: the main job runs.", flush=True)
        run_recipes(Path(temporary_directory, "wheel"), url)
        print("The recipes run.")


if __name__ == "__main__":
    main()
