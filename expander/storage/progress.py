"""Progress reporting for long jobs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
lazy from rich.progress import Progress as ProgressBar

type Progress = Callable[[str, int, int | None], None]
"""A callback that takes the stage's name, the completed count, and the total count if it is known."""


def ignore_progress(stage: str, completed_count: int, total: int | None) -> None:
    """Report no progress."""


def track_progress[T](
    items: Iterable[T], stage: str, total: int | None, progress: Progress, *, every: int = 1000
) -> Iterator[T]:
    completed_count = 0
    for item in items:
        if completed_count % every == 0:
            progress(stage, completed_count, total)
        completed_count += 1
        yield item
    progress(stage, completed_count, completed_count)


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Show a bar on a terminal, and a line for each stage in a log."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    current_stage = ""
    with ProgressBar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def report_progress(stage: str, completed_count: int, total: int | None) -> None:
            nonlocal task, current_stage
            if stage != current_stage:
                current_stage = stage
                bar.remove_task(task)
                task = bar.add_task(stage, total=total)
                if not console.is_terminal:
                    print(f"{stage}...", file=sys.stderr)
            bar.update(
                task,
                completed=completed_count,
                description=f"{stage} {completed_count:,}" if completed_count else stage,
            )

        yield report_progress
