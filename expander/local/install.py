"""Installing OpenSearch and a JDK from conda-forge, once for each version."""

import os
import shutil
import sys
from pathlib import Path
lazy import asyncio
lazy from concurrent.futures import ThreadPoolExecutor

lazy import rattler
lazy from filelock import FileLock
lazy from platformdirs import site_cache_path, user_cache_path

from expander.engine import EngineError

DEFAULT_VERSION = "3.5"
PACKAGES = {
    "3.5": ["opensearch 3.5.*", "openjdk 25.*"],
    "2.19": ["opensearch 2.19.*", "openjdk 21.*"],
}


def is_root() -> bool:
    return os.geteuid() == 0


def get_engines_directory() -> Path:
    """Return `EXPANDER_ENGINES`, or a cache directory that the engine's user can read."""
    if configured_path := os.environ.get("EXPANDER_ENGINES"):
        return Path(configured_path).expanduser().resolve()
    return (site_cache_path if is_root() else user_cache_path)("expander") / "engines"


def install_engine(version: str) -> Path:
    """Return the prefix that holds this version, installing it if necessary."""
    if sys.platform == "win32":
        raise EngineError("The local engine needs Linux, macOS or WSL. Give a cluster of yours with --url.")
    if version not in PACKAGES:
        raise EngineError(f"No local OpenSearch {version}. The versions are {' and '.join(PACKAGES)}.")
    prefix = get_engines_directory() / f"opensearch-{version}"
    marker_path = prefix / ".installed"
    if marker_path.exists():
        return prefix
    # Under root the engine runs as another user, who has to read these files.
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not marker_path.exists():
                print(f"Installing OpenSearch {version} and Java in {prefix} (once)", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                _download_packages(PACKAGES[version], prefix)
                (prefix / "libexec" / "opensearch" / "plugins").mkdir(exist_ok=True)
                marker_path.touch()
    except OSError as error:
        raise EngineError(
            f"Cannot install OpenSearch in {prefix}: {error}. Set EXPANDER_ENGINES to another directory."
        ) from error
    finally:
        os.umask(umask)
    return prefix


def _download_packages(packages: list[str], prefix: Path) -> None:
    cache_directory = Path(f"{prefix}.downloads")

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=cache_directory / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=cache_directory / "packages", show_progress=sys.stderr.isatty()
        )

    try:
        # A separate thread, because the caller may be inside an event loop, as in a notebook.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(asyncio.run, solve_and_install()).result()
    except Exception as error:  # rattler's errors share no narrower base
        raise EngineError(
            f"Cannot install OpenSearch from conda-forge: {error}. "
            "Check the network, or give a cluster of yours with --url."
        ) from error
    finally:
        shutil.rmtree(cache_directory, ignore_errors=True)
