"""Data in blocks. For the largest job it writes 4 GB to a temporary folder."""

import multiprocessing
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

import pyda
from benchmarks.harness import Figure, Job, as_frame, best_time, gaussian_classes
from pyda.data.streams import sample_rows
from pyda.output import write_csv

FILES, ROWS, COLUMNS, CLASSES = 10, 1_000_000, 50, 4
PEER = "pandas and scikit-learn"


def write_parquet(frame, path):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    text = [name for name in frame if frame[name].dtype.kind != "f"]
    pq.write_table(table, path, row_group_size=len(frame) // 4, use_dictionary=text)


def decode(paths, each_batch=lambda batch: None):
    """Every row group, one on each core, keeping nothing."""

    def decode_group(path, group):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16, read_dictionary=["g"])
        for batch in file.iter_batches(62_500, [group], use_threads=False):
            each_batch(batch)

    groups = [(path, at) for path in paths for at in range(pq.ParquetFile(path).num_row_groups)]
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode_group, *zip(*groups, strict=True)))


def cross_product(batch):
    columns = np.array([column.to_numpy() for column in batch.drop_columns("g").columns])
    return columns @ columns.T


def fit(paths):
    return pyda.lda("g ~ .", data=pyda.scan(paths))


def from_disk(task, paths):
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    task(paths)


def resident_peak(paths):
    """Of the whole process: tracemalloc cannot see Arrow, and ru_maxrss starts at the parent's."""
    fit(paths)
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return f"{int(kilobytes) * 1024 / 1e6:.0f} MB"


def on_cluster(paths, workers):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even without a dashboard, the scheduler opens a port for HTTP.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        # Or one worker would decode Parquet on every core.
        client.run(pa.set_cpu_count, 1)
        data = dd.read_parquet(paths, split_row_groups=True)
        return best_time(partial(pyda.lda, "g ~ .", data), budget=2)


def larger_than_a_peer_can_hold(folder):
    paths = [str(folder / f"part{number}.parquet") for number in range(FILES)]
    write_parquet(as_frame(*gaussian_classes(ROWS, COLUMNS, CLASSES)), paths[0])
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    from_disk(len, paths)  # so that no contender waits for the files to be written
    name = f"`lda` of a scan, {FILES * os.path.getsize(paths[0]) / 1e9:.1f} GB of Parquet"
    yield Job(
        f"{name} on disk",
        partial(from_disk, fit, paths),
        floor=("decoding it", partial(from_disk, decode, paths)),
    )
    yield Job(
        f"{name} in the page cache",
        partial(fit, paths),
        floor=("decoding it and X'X of each batch", partial(decode, paths, cross_product)),
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        tenth, whole = pool.map(resident_peak, [paths[:1], paths])
    yield Figure(f"{name}, peak memory", f"{whole}; {tenth} for a tenth of it")
    one, two = (on_cluster(paths[:2], workers) for workers in (1, 2))
    yield Figure("`lda` of 0.8 GB of Parquet on two Dask workers", f"{one / two:.1f}x one worker")


def small_enough_for_a_peer(folder):
    """The peers hold all the rows at once, which is their fastest way."""
    import dask.array as da
    import dask.dataframe as dd
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import cross_val_score

    def split(whole):
        return whole.drop(columns="g"), whole["g"].astype("category").cat.codes

    def peer_fit(whole, solver="lsqr"):
        return LinearDiscriminantAnalysis(solver=solver).fit(*split(whole))

    frame, shape = as_frame(*gaussian_classes(400_000, 20, CLASSES)), "400,000 x 20"
    csv, parquet, mixed, out = (
        folder / n for n in ("a.csv", "a.parquet", "b.parquet", "c.parquet")
    )
    write_parquet(frame, parquet)
    write_parquet(frame.assign(site=np.resize(list("abcde"), len(frame))), mixed)
    with open(csv, "wb") as file:
        write_csv(frame.round(6), file)
    read = partial(pd.read_parquet, parquet, read_dictionary=["g"])
    blocks = [frame[start : start + 50_000] for start in range(0, len(frame), 50_000)]

    def read_dummies():
        whole = pd.read_parquet(mixed, read_dictionary=["g", "site"])
        return pd.get_dummies(whole, columns=["site"], drop_first=True)

    def dask_frame():
        return dd.read_parquet(parquet, split_row_groups=True)

    def race(name, ours, whole, floor=None):
        return Job(f"`lda` of {name}", ours, {PEER: lambda: peer_fit(whole())}, floor)

    yield race(
        f"a scan, {shape} CSV",
        partial(fit, csv),
        partial(pd.read_csv, csv, engine="pyarrow"),
        ("Arrow's parse", partial(pyarrow.csv.read_csv, csv)),
    )
    yield race(f"a scan, {shape} Parquet", partial(fit, parquet), read)
    yield race(f"a scan, {shape} Parquet and a factor", partial(fit, mixed), read_dummies)
    yield race(f"8 frames, {shape}", partial(pyda.lda, "g ~ .", blocks), partial(pd.concat, blocks))
    yield race(
        f"a Dask frame, {shape} Parquet",
        lambda: pyda.lda("g ~ .", dask_frame()),
        read,
        ("Dask's reading", lambda: dask_frame().map_partitions(len).compute()),
    )

    x, labels = gaussian_classes(400_000, 20, CLASSES)
    chunked = da.from_array(x, (100_000, -1)), da.from_array(labels, 100_000)
    yield Job(
        f"`lda` of a Dask array, {shape}",
        partial(pyda.lda, *chunked),
        {"scikit-learn": partial(LinearDiscriminantAnalysis(solver="lsqr").fit, x, labels)},
    )

    model, rival = fit(parquet), peer_fit(frame, "eigen")

    def peer_save():
        x = pd.read_parquet(parquet, columns=list(frame.columns[:-1]))
        posterior = rival.predict_proba(x)
        table = pd.DataFrame(np.c_[posterior, rival.transform(x)]).add_prefix("column")
        table["class"] = pd.Categorical.from_codes(posterior.argmax(axis=1), model.lev)
        table.to_parquet(out, use_dictionary=["class"])

    def peer_validate():
        return cross_val_score(LinearDiscriminantAnalysis(solver="lsqr"), *split(read()), cv=5)

    def decode_and_write():
        decode([parquet])
        with open(out, "wb") as file:
            pq.write_table(predicted, file, use_dictionary=["class"])
            os.fsync(file.fileno())

    model.predict(pyda.scan(parquet)).save(out)
    predicted = pq.read_table(out)
    shape += " Parquet"
    yield Job(
        f"`predict` and `save` of a scan, {shape}",
        lambda: model.predict(pyda.scan(parquet)).save(out),
        {PEER: peer_save},
        ("decoding it and writing the result to disk", decode_and_write),
    )
    yield Job(
        f"`error_rate` of a scan, {shape}",
        lambda: pyda.error_rate(model, pyda.scan(parquet)),
        {PEER: lambda: rival.score(*split(read()))},
        ("decoding it", partial(decode, [parquet])),
    )
    yield Job(
        f"`cross_validate` of a scan, {shape}, 5 folds",
        lambda: pyda.cross_validate(fit(parquet), 5),
        {PEER: peer_validate},
    )
    yield Job(
        f"`sample_rows` of a scan, {shape}",
        lambda: sample_rows(pyda.scan(parquet), 1000, by="g"),
        {"pandas": lambda: read().groupby("g", observed=True).sample(1000)},
        ("decoding it", partial(decode, [parquet])),
    )
    yield Job(
        "`group_stats`, 400,000 x 20",
        partial(pyda.group_stats, "g ~ .", frame),
        {"pandas": lambda: (frame.groupby("g").mean(), frame.groupby("g").cov())},
    )


def jobs():
    for part in (small_enough_for_a_peer, larger_than_a_peer_can_hold):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))
