import contextlib
import json
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyda
from pyda.models.saving.schema import write_model
from tests.models.saving.cases import ROWS, VERSION_1, case, option_sets

KINDS = sorted(ROWS)
LDA_TEXT = (VERSION_1 / "lda.json").read_bytes()


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "model.json"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return pyda.load(path)

    return load


def document(kind="lda"):
    return json.loads((VERSION_1 / f"{kind}.json").read_bytes())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged: it is cut short"),
        (LDA_TEXT[:-5], "damaged: it is cut short"),
        (LDA_TEXT.replace(b"0.3,", b"NaN,"), "not valid JSON"),
        (LDA_TEXT.replace(b"0.3,", b"1e999,"), "not valid JSON"),
        (LDA_TEXT.replace(b"[0.2,0.3,", b"[0.3,0.2,"), "do not match its checksum"),
        (LDA_TEXT.replace(b'"checksum"', b'"checksun"'), "do not match its checksum"),
        (LDA_TEXT.replace(b'"version": 1', b'"version": 2'), "newer pyda, in version 2.*Upgrade"),
        (LDA_TEXT.replace(b'"version": 1', b'"version": "1"'), "no valid 'version'"),
        (LDA_TEXT.replace(b'"tol"', b'"tool"'), "lacks 'tol'"),
        (b"a,b\n1,2\n", "not a saved pyda model.*read_data"),
        (b'{"coefficients": [1]}', "not a saved pyda model"),
        (b"[" * 100_000, "not a saved pyda model"),
        (pickle.dumps([1]), "not a saved pyda model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_messages(load, content, message):
    with pytest.raises(pyda.PydaError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("kind", "key", "change", "message"),
    [
        ("lda", "prior", {"values": [0.2, 0.3, 0.4]}, "does not sum to 1"),
        ("lda", "counts", {"values": [49, -1, 50]}, "'counts' .*out of range"),
        ("lda", "counts", {"values": [49, "49", 50]}, "'counts' .*not a number"),
        ("lda", "counts", {"values": [49, True, 50]}, "'counts' .*not a number"),
        ("lda", "counts", {"values": 49}, "'counts' .*not a number"),
        ("lda", "svd", {"values": [1, None]}, "'svd' .*not a number"),
        ("lda", "means", {"shape": [6, 3]}, r"'means' .*shape \[6, 3\]"),
        ("lda", "means", {"values": [1]}, "'means' .*values for shape"),
        ("lda", "design", {"predictors": ["system('ls')"] * 4}, "'design'"),
        ("logistic", "kept", {"values": [0, 1, 2, 9]}, "wrong terms"),
        ("glmnet", "lambda", {"values": [1, 2, 3, 4, 5]}, "falling"),
    ],
)
def test_values_are_checked_even_without_a_checksum(load, kind, key, change, message):
    saved = document(kind) | {"checksum": None}
    saved["model"][key] |= change
    with pytest.raises(pyda.PydaError, match=message):
        load(saved)


def test_another_layout_is_no_damage(load):
    text = json.dumps(document(), indent=4, sort_keys=True).replace("\n", "\r\n")
    assert str(load(text.encode("utf-8-sig"))) == str(load(LDA_TEXT))


def test_bad_paths(tmp_path):
    for path in (tmp_path / "none.json", tmp_path / "none.rds", tmp_path):
        with pytest.raises(pyda.PydaError, match="cannot open file"):
            pyda.load(path)
    with pytest.raises(pyda.PydaError, match="needs a file name"):
        pyda.load(3)
    for path, message in [(tmp_path / "no" / "a.json", "no folder"), (tmp_path / "a.rds", "JSON")]:
        with pytest.raises(pyda.PydaError, match=message):
            case("lda")[0].save(path)
    assert not list(tmp_path.iterdir())


@settings(max_examples=200)
@given(st.sampled_from(KINDS), st.data())
def test_changed_bytes_give_an_error_or_the_same_model(load, kind, data):
    content = (VERSION_1 / f"{kind}.json").read_bytes()
    start = data.draw(st.sampled_from(range(len(content))))
    end = start + data.draw(st.sampled_from([0, 1, 1, 2, 30, len(content)]))
    patch = data.draw(
        st.binary(max_size=2) | st.text('0123456789-e.,"[]', max_size=2).map(str.encode)
    )
    with contextlib.suppress(pyda.PydaError):
        changed = load(content[:start] + patch + content[end:])
        np.testing.assert_equal(write_model(changed), write_model(load(content)))


def places(node, path=()):
    """The path to each value, but only to the ends of a list."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else sorted({0, len(node) - 1} if node else ()):
            yield (*path, key)
            yield from places(node[key], (*path, key))


REMOVED = object()
VALUES = st.sampled_from(
    [REMOVED, None, True, 0, 1, 2, -1, 0.5, 1e308, 10**400, "", "t", "plot", "log(", [], {}, [[]]]
    + [{"date": ["2024-01-01"]}, {"timestamp": ["NaT", "s", "x"]}, {"shape": [0], "values": []}]
) | st.recursive(st.integers() | st.text(max_size=4), lambda inner: st.lists(inner, max_size=3))


def edit(saved, path, value):
    node = saved["model"]
    for key in path[:-1]:
        node = node[key]
    if value is REMOVED:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return saved | {"checksum": None}


def use(loaded, rows):
    with warnings.catch_warnings(action="ignore"):
        str(loaded)
        fit = loaded if hasattr(loaded, "predict") else pyda.lda(loaded)
        posterior = fit.predict(rows, **option_sets(fit)[0]).posterior.dropna()
        assert np.allclose(posterior.sum(axis=1), 1)


@settings(max_examples=300)
@given(st.sampled_from(KINDS), st.data(), VALUES)
def test_edited_values_give_an_error_or_a_working_model(load, kind, data, value):
    saved = document(kind)
    path = data.draw(st.sampled_from(list(places(saved["model"]))))
    with contextlib.suppress(pyda.PydaError):
        use(load(edit(saved, path, value)), ROWS[kind])
