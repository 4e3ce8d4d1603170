"""save and load against R's saveRDS and readRDS, and joblib with scikit-learn's models."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import msgspec
import numpy as np
import rdata
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task
from validation.live_r import r_object

PEERS = {"lda": LinearDiscriminantAnalysis, "qda": QuadraticDiscriminantAnalysis}
# R's default, gzip, is slower.
SAVE_RDS = "saveRDS(fit, path, compress = FALSE)"


def arrays_in(model: dict) -> list[dict]:
    parts = (model, model["statistics"], model.get("whitening", {}))
    return [v for part in parts for v in part.values() if isinstance(v, dict) and "shape" in v]


def bare_save(document: dict, path: Path) -> None:
    hashlib.sha256(msgspec.msgpack.encode(document, order="sorted"))
    with open(path, "wb") as file:
        file.write(msgspec.json.encode(document))
        file.flush()
        os.fsync(file.fileno())


def bare_load(path: Path) -> None:
    model = msgspec.json.decode(path.read_bytes())["model"]
    hashlib.sha256(msgspec.msgpack.encode(model, order="sorted"))
    for array in arrays_in(model):
        np.fromiter(array["values"], float, len(array["values"])).reshape(array["shape"])


def saved_models(folder: str, model: str, rows: int, columns: int, classes: int) -> Iterator[Job]:
    ours, theirs = Path(folder, "model.json"), Path(folder, "model.joblib")
    x, labels = gaussian_classes(rows, columns, classes)
    fit, peer = getattr(pyda, model)(x, labels), PEERS[model]().fit(x, labels)
    r = r_task(f"fit <- {model}(x, g)", x=x, g=labels, path=f"{folder}/model.rds")
    name = f"`{model}` of {columns} columns, {classes} classes"
    fit.save(ours)
    joblib.dump(peer, theirs)
    document = msgspec.json.decode(ours.read_bytes())
    yield Job(
        f"`save`, {name}",
        partial(fit.save, ours),
        {"R": r(SAVE_RDS), "joblib": partial(joblib.dump, peer, theirs)},
        ("JSON, SHA-256 and a synced write", partial(bare_save, document, Path(folder, "bare"))),
    )
    yield Job(
        f"`load`, {name}",
        partial(pyda.load, ours),
        {"R": r("readRDS(path)", before=SAVE_RDS), "joblib": partial(joblib.load, theirs)},
        ("JSON, SHA-256 and making the arrays", partial(bare_load, ours)),
    )


def jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        yield from saved_models(folder, "lda", 150, 4, 3)
        yield from saved_models(folder, "qda", 3_000, 100, 10)
        path, data = f"{folder}/mass.rds", as_frame(*gaussian_classes(200, 20, 4))
        fit = "fit <- lda(g ~ ., d); environment(fit$terms) <- globalenv()"
        r_object(f"{fit}; {SAVE_RDS}", d=data, path=path)
        yield Job(
            "`load`, MASS's `lda` of 20 columns from .rds",
            partial(pyda.load, path),
            {"R": r_task(path=path)("readRDS(path)")},
            ("rdata's parse", partial(rdata.parser.parse_file, path)),
        )
