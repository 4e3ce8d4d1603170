"""Reading and writing data files. The peers are told the layout, and pyda detects it."""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyreadstat
import rdata
from python_calamine import CalamineWorkbook

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task
from pyda.output import write_csv


def measurements(rows, columns):
    return as_frame(*gaussian_classes(rows, columns, 3)).round(6)


def save_text(frame, path, sep=",", dec="."):
    with open(path, "wb") as file:
        write_csv(frame, file, sep=sep, dec=dec)


def text_job(name, path, rows, columns, sep=",", dec="."):
    frame = measurements(rows, columns)
    save_text(frame, path, sep, dec)
    by_pandas = partial(pd.read_csv, path, sep=sep, decimal=dec)
    by_polars = partial(pl.read_csv, path, separator=sep, decimal_comma=dec == ",")
    peers = {
        "pandas' C engine": by_pandas,
        "pandas' Arrow engine": partial(by_pandas, engine="pyarrow"),
        "polars": lambda: by_polars().to_pandas(),
    }
    options = (
        pyarrow.csv.ReadOptions(block_size=1 << 22 if rows > 500_000 else 1 << 20),
        pyarrow.csv.ParseOptions(delimiter=sep),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(frame, pa.float64()) | {"g": pa.string()}, decimal_point=dec
        ),
    )

    def parse():
        return pyarrow.csv.read_csv(pa.memory_map(str(path)), *options).to_pandas()

    return Job(
        f"`read_data`, {name}", partial(pyda.read_data, path), peers, ("Arrow's parse", parse)
    )


def other_jobs(folder):
    def job(name, path, peers, floor):
        return Job(f"`read_data`, {name}", partial(pyda.read_data, path), peers, floor)

    measurements(1_000_000, 20).to_parquet(path := folder / "data.parquet")
    peers = {"pandas": partial(pd.read_parquet, path)}
    floor = "Arrow's read", lambda: pyarrow.parquet.read_table(path).to_pandas()
    yield job("1M x 20 Parquet", path, peers, floor)

    measurements(5_000, 8).to_excel(path := folder / "data.xlsx", index=False)
    peers = {"pandas' calamine engine": partial(pd.read_excel, path, engine="calamine")}
    floor = (
        "calamine's read",
        lambda: CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python(),
    )
    yield job("5,000 x 8 xlsx", path, peers, floor)

    frame = measurements(50_000, 20)
    pyreadstat.write_sav(frame, path := folder / "data.sav")
    floor = "pyreadstat's read", partial(pyreadstat.read_sav, path)
    yield job("50,000 x 20 SPSS", path, {"pandas": partial(pd.read_spss, path)}, floor)

    frame.to_stata(path := folder / "data.dta", write_index=False)
    floor = "pyreadstat's read", partial(pyreadstat.read_dta, path)
    yield job("50,000 x 20 Stata", path, {"pandas": partial(pd.read_stata, path)}, floor)

    path = folder / "data.rds"
    saving = "d$g <- factor(d$g); rownames(d) <- NULL; saveRDS(d, path)"
    in_r = r_task(saving, d=frame, path=str(path))("readRDS(path)")
    in_r.prepare()
    peers = {"R": in_r, "rdata": partial(rdata.read_rds, path)}
    yield job(
        "50,000 x 20 .rds", path, peers, ("rdata's parse", partial(rdata.parser.parse_file, path))
    )


def as_text(frame):
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda name: pa.array(frame[name]).cast(pa.string()), frame))


def jobs():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        yield text_job("150 x 4 CSV", path, 150, 4)
        yield text_job("200,000 x 20 CSV with decimal commas", path, 200_000, 20, ";", ",")
        yield text_job("50,000 x 20 text between spaces", path, 50_000, 20, " ")
        yield text_job("100 x 5,000 CSV", path, 100, 5_000)
        yield text_job("1M x 20 CSV", path, 1_000_000, 20)
        yield from other_jobs(Path(folder))
    frame = as_frame(*gaussian_classes(50_000, 20, 3))
    yield Job(
        "Write a CSV of results, 50,000 x 20",
        lambda: write_csv(frame, io.BytesIO()),
        {
            "pandas": lambda: frame.to_csv(io.BytesIO(), index=False),
            "polars": lambda: pl.from_pandas(frame).write_csv(io.BytesIO()),
        },
        ("Arrow's numbers as text", partial(as_text, frame)),
    )
