"""The commands from start to finish, each in a fresh process, as a user runs them."""

import compileall
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pyda
from benchmarks.bench_files import measurements, save_text
from benchmarks.harness import Figure, Job, best_times

IRIS = Path(pyda.__file__).parent / "datasets" / "iris.csv"
ANALYSE = """
import sys, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import cross_val_score
rows = pd.read_csv(sys.argv[1])
x, y = rows.iloc[:, :-1].to_numpy(), pd.factorize(rows.iloc[:, -1])[0]
LDA("lsqr").fit(x, y)
cross_val_score(LDA("lsqr"), x, y, cv=10)
"""
PREDICT = """
import pickle, sys, pandas as pd
model, rows = pickle.load(open(sys.argv[1], "rb")), pd.read_csv(sys.argv[2])
posterior = pd.DataFrame(model.predict_proba(rows[model.feature_names_in_]), columns=model.classes_)
rows.assign(k=posterior.idxmax(axis=1)).join(posterior).to_csv(sys.argv[3], index=False)
"""
PREDICT_BY_POLARS = """
import pickle, sys, polars as pl
model, rows = pickle.load(open(sys.argv[1], "rb")), pl.read_csv(sys.argv[2])
posterior = model.predict_proba(rows.select(model.feature_names_in_.tolist()))
rows = rows.with_columns(k=pl.Series(model.classes_[posterior.argmax(1)].tolist()))
rows.hstack(pl.DataFrame(posterior, model.classes_.tolist())).write_csv(sys.argv[3])
"""
MASS = (
    "d <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE); fit <- MASS::lda(Species ~ ., d); "
    "fold <- sample(nrow(d)) %% 10; "
    "for (f in 0:9) predict(MASS::lda(Species ~ ., d[fold != f, ]), d[fold == f, ])"
)
LIBRARIES = "import sys, pandas, pyarrow.csv"
SCIPY = "import scipy.special\n"
PARSE = f"""{LIBRARIES}
types = {{f"x{{j + 1}}": "float64" for j in range(20)}} | {{"g": "string"}}
pyarrow.csv.read_csv(
    pyarrow.memory_map(sys.argv[1]),
    pyarrow.csv.ReadOptions(block_size=1 << 22),
    convert_options=pyarrow.csv.ConvertOptions(column_types=types),
).to_pandas()
"""


def process(*words):
    return lambda: subprocess.run(words, capture_output=True, timeout=600, check=True)


python = partial(process, sys.executable, "-c")
command = partial(process, sys.executable, "-m", "pyda")


def jobs():
    compileall.compile_dir(Path(pyda.__file__).parent, quiet=1)  # as pip does for the peers
    with tempfile.TemporaryDirectory() as folder:
        names = ("data.csv", "model.json", "model.pickle", "out.csv", "report.html")
        data, model, pickled, out, page = (Path(folder, name) for name in names)
        iris = ("analyze", IRIS, "--group", "Species")
        peers = {
            "scikit-learn's fit and 10 folds": python(ANALYSE, IRIS),
            "MASS's fit and 10 folds": process("Rscript", "-e", MASS, IRIS),
        }
        floor = "importing pandas, Arrow and SciPy", python(SCIPY + LIBRARIES)
        yield Job("`pyda analyze`, iris", command(*iris), peers, floor)
        yield Job("`pyda analyze --report`, iris", command(*iris, "--report", page))

        save_text(frame := measurements(100_000, 20), data)
        pyda.lda("g ~ .", frame).save(model)
        fitted = LinearDiscriminantAnalysis("lsqr").fit(frame.drop(columns="g"), frame["g"])
        pickled.write_bytes(pickle.dumps(fitted))
        peers = {
            "pandas and scikit-learn": python(PREDICT, pickled, data, out),
            "polars and scikit-learn": python(PREDICT_BY_POLARS, pickled, data, out),
        }
        predict = command("predict", model, data, "-o", out)
        floor = "the imports and Arrow's parse", python(PARSE, data)
        yield Job("`pyda predict`, 100,000 x 20 CSV", predict, peers, floor)

        save_text(measurements(1_000_000, 20), data)
        analyze = command("analyze", data, "--group", "g")
        peers = {"scikit-learn's fit and 10 folds": python(ANALYSE, data)}
        floor = "the imports and Arrow's parse", python(SCIPY + PARSE, data)
        yield Job("`pyda analyze`, 1M x 20 CSV", analyze, peers, floor)
        ours, reading, least = best_times([analyze, partial(pd.read_csv, data), floor[1]])
        yield Figure(
            "`pyda analyze`, 1M x 20 CSV, over a bare `pandas.read_csv` (C engine)",
            f"{ours / reading:.1f} times, of which {floor[0]} take {least / reading:.1f}",
        )
