"""What checking against R costs. Nothing else does it, and R's own work is the floor."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task

PRACTICE = Path(__file__).parent.parent / "rscripts" / "practice.R"
LOOP = "for (i in 1:150) predict(MASS::lda(Species ~ ., iris[-i, ]), iris[i, ])"


def checking(name: str, script: Path) -> Job:
    run = partial(subprocess.run, capture_output=True, check=True, cwd=script.parent, timeout=300)
    ours = partial(run, [sys.executable, "-m", "pyda", "check", script])
    return Job(f"`pyda check`, {name}", ours, floor=("Rscript", partial(run, ["Rscript", script])))


def jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        practice, loop = Path(folder, "practice.R"), Path(folder, "loop.R")
        practice.write_bytes(PRACTICE.read_bytes())
        loop.write_text(LOOP)
        yield checking("the practice", practice)
        yield checking("300 small calls in a loop", loop)

    data = as_frame(*gaussian_classes(20_000, 20, 4))
    fit = pyda.lda("g ~ .", data=data)
    mass_alone = "MASS alone", r_task(d=data)("predict(lda(g ~ ., d), d)")
    yield Job("`r.compare`, 20,000 x 20, 4 classes", partial(pyda.r.compare, fit), floor=mass_alone)
    yield Job("`r.to_r`, `lda` of 20 columns", partial(pyda.r.to_r, fit))
    yield Job("`r.from_r`, `lda` of 20 columns", partial(pyda.r.from_r, pyda.r.to_r(fit)))
