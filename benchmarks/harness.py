"""Time pyda and its peers side by side."""

import functools
import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

SECONDS_PER_CONTENDER = 1.0
MOST_RUNS = 300
ROUNDS = 3
# Shown for every large fit, and not only for a job that misses the goal.
FIT_FLOOR = "X'X"

Task = Callable[[], object]


@dataclass(frozen=True)
class Job:
    """One task. Each callable does the whole of it, on data that is already in its memory.

    `floor` names and runs bare library calls that pyda cannot do without, and nothing else.
    """

    name: str
    pyda: Task
    peers: dict[str, Task] = field(default_factory=dict)
    floor: tuple[str, Task] | None = None


@dataclass(frozen=True)
class Figure:
    """A measurement that is not a race, such as peak memory."""

    name: str
    value: str


def best_times(tasks: list[Task], budget: float = SECONDS_PER_CONTENDER) -> list[float]:
    """Each task's best time. They take turns, so that a slow spell of the machine hits them all.

    A task runs until it has used its budget, and at least three times unless that takes twice it.
    """
    for task in tasks:
        getattr(task, "prepare", lambda: None)()
    runs: list[list[float]] = [[] for _ in tasks]
    for turn in range(1, ROUNDS + 1):
        for task, times in zip(tasks, runs, strict=True):
            if sum(times) > 2 * budget:
                continue
            gc.collect()
            time.sleep(budget / 10)  # lets the last contender's BLAS threads stop spinning
            while True:
                start = time.perf_counter()
                task()
                times.append(time.perf_counter() - start)
                if max(len(times) / MOST_RUNS, sum(times) / budget) >= turn / ROUNDS:
                    break
    return [min(times) for times in runs]


def best_time(task: Task, budget: float = SECONDS_PER_CONTENDER) -> float:
    return best_times([task], budget)[0]


def peak_memory(task: Task) -> int:
    """The most bytes that Python and NumPy held for the task at once."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def r_task(setup: str = "NULL", **data) -> Callable[..., Task]:
    """A maker of tasks that run R code. R gets `data` and runs `setup` before the clock starts."""

    @functools.cache
    def scope():
        from validation.live_r import r_object

        return r_object(
            f"{setup}; function(code) {{ eval(code, parent.env(environment())); NULL }}", **data
        )

    def task(code: str, before: str = "NULL") -> Task:
        def prepare() -> None:
            from rpy2.robjects import r

            scope()(r["parse"](text=before))
            parsed[:] = [r["parse"](text=code)]

        def run() -> None:
            scope()(parsed[0])

        parsed: list = []
        run.prepare = prepare
        return run

    return task


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def gaussian_classes(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping Gaussian classes in random row order: a C-ordered matrix and integer labels."""
    rng = np.random.default_rng(rows + columns + classes)
    labels = rng.integers(classes, size=rows)
    x = rng.standard_normal((rows, columns))
    x += rng.normal(scale=2 / np.sqrt(columns), size=(classes, columns))[labels]
    return x, labels


def as_frame(x: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """Columns x1, x2, ... and the class as text in `g`."""
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(x.shape[1])])
    return frame.assign(g=np.array([f"class{k}" for k in range(labels.max() + 1)])[labels])
