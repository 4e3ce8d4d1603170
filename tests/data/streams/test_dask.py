import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask.callbacks import Callback
from distributed import Client, LocalCluster

import pyda
from pyda import PydaError
from pyda.data.streams import sample_rows
from tests.data.streams.cases import assert_close, assert_same_fit, cut, table

PLAIN = "g ~ a + b + c"


def partitioned(frame):
    return dd.from_map(lambda block: block, cut(frame), meta=frame[:0])


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_a_dask_frame_equals_the_frame(scheduler):
    frame, formula = table(gaps=True), "g ~ poly(a, 2) + b * f"
    data = partitioned(frame)
    with dask.config.set(scheduler=scheduler):
        found = pyda.lda(formula, data, na_action="omit", weights=data["w"], subset=data["c"] < 2)
        assert sample_rows(data, 20).index.equals(sample_rows(frame, 20).index)
    rows = {"weights": frame["w"], "subset": frame["c"] < 2}
    assert_same_fit(found, pyda.lda(formula, frame, na_action="omit", **rows))


def test_dask_arrays_need_not_be_chunked_alike():
    frame = table(offset=1e8)
    x, labels = frame[["a", "b", "c"]].to_numpy(), frame["w"].to_numpy()
    expected, blocks = pyda.qda(x, labels), da.from_array(x, ((100, 0, 350, 150), (2, 1)))
    for grouping in (labels, da.from_array(labels, 150), dd.from_pandas(frame["w"], 7)):
        found = pyda.qda(blocks, grouping)
        assert_same_fit(found, expected)
    assert_close(found.predict(blocks).posterior.compute(), expected.predict(x).posterior)
    with pytest.raises(PydaError, match="'grouping' has 599 values"):
        pyda.lda(blocks, da.from_array(labels[1:], 150))
    with pytest.raises(PydaError, match="the data must be one too"):
        pyda.lda(cut(frame[["a"]]), da.from_array(labels))


def test_no_task_hands_on_rows(tmp_path):
    frame, results = table(), []
    dd.from_pandas(frame, 10).to_parquet(tmp_path)
    with Callback(posttask=lambda key, result, *_: results.append(result)):
        assert pyda.lda("g ~ a + f", dd.read_parquet(tmp_path)).N == 600
    assert results and not any(isinstance(result, pd.DataFrame) for result in results)


def test_predictions_are_lazy_and_keep_the_partitions():
    frame, read = table(), []
    fit = pyda.lda(PLAIN, frame)
    data = dd.from_pandas(frame, 5).map_partitions(lambda b: read.append(1) or b, meta=frame[:0])
    with dask.config.set(scheduler="sync"):
        predicted = fit.predict(data)
        joined = data.assign(predicted=predicted.class_)
        assert not read and predicted.posterior.divisions == data.divisions
        assert list(joined.compute()["predicted"]) == list(fit.predict(frame).class_)
        pd.testing.assert_frame_equal(predicted.x.compute(), fit.predict(frame).x)
        errors = pyda.error_rate(fit).errors
        for truth in (data["g"], data["g"].astype("category")):
            assert (predicted.class_ != truth).sum().compute() == errors
            assert (truth != predicted.class_).sum().compute() == errors
        numbered = pyda.lda("w ~ a", frame)
        assert list(numbered.predict(data).class_.compute()) == list(numbered.predict().class_)
        with pytest.raises(PydaError, match="lacks 'c'"):
            fit.predict(data[["a", "b"]])


def test_predictions_stay_with_their_rows_when_the_index_repeats(tmp_path):
    frame = table()
    for number, block in enumerate(cut(frame, range(0, 600, 50))):
        block.to_parquet(tmp_path / f"{number:02}.parquet", index=False)
    fit, data = pyda.lda("g ~ a", frame), dd.read_parquet(tmp_path)
    predicted, expected = fit.predict(data), fit.predict(frame)
    joined = data.assign(predicted=predicted.class_, p=predicted.posterior["A"]).compute()
    assert_close(joined[["a", "p"]], np.column_stack([frame["a"], expected.posterior["A"]]))
    assert list(joined["predicted"]) == list(expected.class_)
    assert (predicted.class_ != data["g"]).sum().compute() == pyda.error_rate(fit).errors
    above = pyda.lda("g ~ a + b", frame).predict(data).x["LD1"] > data["a"]
    assert (
        above.sum().compute()
        == (pyda.lda("g ~ a + b", frame).predict().x["LD1"] > frame["a"]).sum()
    )
    trained = pyda.lda("g ~ a", data)
    assert (trained.predict().class_ != data["g"]).sum().compute() == pyda.error_rate(fit).errors
    held_out, expected = (pyda.cross_validate(each, 3).posterior["A"] for each in (trained, fit))
    assert_close(data.assign(p=held_out)[["a", "p"]].compute(), np.c_[frame["a"], expected])
    assert_close(held_out.partitions[3].compute(), expected[150:200])
    some = pyda.lda("g ~ a", data, subset=data["c"] > 0).predict().class_
    assert list(some.compute()) == list(pyda.lda("g ~ a", frame[frame["c"] > 0]).predict().class_)
    assert some.index.compute().is_unique
    assert data.index.compute().intersection(some.index.compute()).empty


@pytest.mark.parametrize("edges", [(0, 0, 0, 300), (0, 1, 100, 100, 100, 600), (0,)])
def test_training_predictions_pass_over_empty_partitions(edges):
    frame = table()
    data = dd.from_map(lambda block: block, cut(frame, edges), meta=frame[:0])
    found, expected = (pyda.cross_validate(pyda.lda(PLAIN, each), 3) for each in (data, frame))
    assert_close(found.posterior.compute(), expected.posterior)


def test_passes_that_read_other_columns_have_the_same_partitions(tmp_path):
    frame = table()
    dd.from_pandas(frame, 12).to_parquet(tmp_path)
    data = dd.read_parquet(tmp_path, calculate_divisions=True)
    data = data.assign(a=data["a"] + 1)
    found, expected = (
        pyda.lda("g ~ a", each, weights=frame["w"].to_numpy())
        for each in (data, frame.assign(a=frame["a"] + 1))
    )
    assert_same_fit(found, expected)
    assert_close(found.predict().posterior.compute(), expected.predict().posterior)
    assert pyda.cross_validate(found, "f").error == pyda.cross_validate(expected, "f").error


def test_scores_of_the_training_rows_can_be_fitted():
    frame = table()
    fits = [pyda.lda(PLAIN, each, weights=[2] * 600) for each in (partitioned(frame), frame)]
    assert_same_fit(*(pyda.qda(fit.predict().x, frame["g"].to_numpy()) for fit in fits))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even without a dashboard, the scheduler opens a port for HTTP.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_cluster_listens_on_loopback_only(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_cluster_gives_the_same_answers_though_a_worker_is_killed(client, tmp_path):
    frame, marker = table(), tmp_path / "killed"
    workers = set(client.run(os.getpid).values())

    def read(block):
        if 250 in block.index and os.getpid() in workers and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    data = dd.from_map(read, cut(frame), meta=frame[:0])
    # A client in the configuration would be sent to the new worker, which then never starts.
    with client.as_current(), dask.config.set(scheduler="distributed"):
        found, expected = pyda.qda(PLAIN, data), pyda.qda(PLAIN, frame)
        assert len(workers) == 2 and int(marker.read_text()) in workers
        assert_same_fit(found, expected)
        assert_same_fit(pyda.qda(PLAIN, client.persist(data)), expected)
        for folds in (3, "loo"):
            rates = [pyda.cross_validate(fit, folds) for fit in (found, expected)]
            assert str(rates[0]) == str(rates[1])
        assert_close(rates[0].posterior.compute(), rates[1].posterior)
        assert_close(found.predict(data).posterior.compute(), expected.predict(frame).posterior)
        surfaces = [pyda.rda(PLAIN, each, folds=3).error_surface for each in (data, frame)]
        assert_close(*surfaces)
        with pytest.raises(PydaError, match=r"'a' is infinite.*\(In partition \d"):
            pyda.lda(PLAIN, data.assign(a=np.inf))
    # A cluster that is closed while it restarts a worker can hang.
    client.wait_for_workers(2, timeout=60)
