import numpy as np
import pandas as pd
import pytest

import pyda
from pyda import PydaError
from tests.data.streams.cases import assert_close, assert_same_fit, cut, table


def factors(**options):
    """Each block lacks some levels, and the first levels come last."""
    rng = np.random.default_rng(1)
    frame = table(**options).assign(
        h=rng.choice(["y", "X", "z"], 600),
        n=rng.choice([2, 10, -1], 600),
        up=rng.random(600) < 0.5,
        k=pd.Categorical(rng.choice(["lo", "mid", "hi"], 600), ["lo", "mid", "no", "hi"]),
    )
    return frame.sort_values(["k", "h", "b"], ascending=False, ignore_index=True)


@pytest.mark.parametrize(
    "terms", ["a + f + k", "a * h + up:k", "h:a + h:k - 1", "ordered(n) * b + poly(c, 2, raw=T):h"]
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_factors_need_only_one_pass(terms, weights):
    frame, options = factors(gaps=True), {"weights": weights, "na_action": "omit"}
    found, expected = (
        pyda.group_stats(f"g ~ {terms}", data, **options) for data in (iter(cut(frame)), frame)
    )
    assert list(found.means) == list(expected.means)
    assert_close(found.means, expected.means)
    for label in "AbC":
        assert_close(found.covariances[label], expected.covariances[label])


def test_a_large_offset_costs_no_digits_beside_a_factor():
    frame = factors(offset=1e9)
    assert_same_fit(*(pyda.qda("g ~ a + h + b", data) for data in (iter(cut(frame)), frame)))


def test_very_many_levels_take_a_second_pass(monkeypatch):
    monkeypatch.setattr("pyda.data.streams.indicators.MOST_INDICATORS", 3)
    frame = factors()
    assert_same_fit(*(pyda.lda("g ~ a + h", data) for data in (cut(frame), frame)))
    with pytest.raises(PydaError, match="levels.*needs another pass"):
        pyda.lda("g ~ a + h", iter(cut(frame)))


@pytest.mark.parametrize(
    "formula",
    [
        "g ~ a + interaction(h, k, drop = TRUE)",
        "g ~ a + as.numeric(interaction(h, interaction(k, n)))",
        "g ~ a + factor(cut(as.numeric(k), c(0, 1, 2, 10), c('one', 'two', 'more')))",
        "g ~ a + factor(levels = c(10, 2, -1), x = n) + factor(labels = c('no', 'yes'), up)",
        "g ~ a + factor(as.character(k))",
        "g ~ a + as.numeric(factor(n * as.numeric(k)))",
        "g ~ a + I(ordered((k)) > 'lo')",
        "interaction(h, up) ~ a + c",
        "factor(k) ~ a + c",
    ],
)
def test_levels_have_the_order_of_the_whole(formula):
    frame = factors()
    found, expected = (pyda.lda(formula, data) for data in (cut(frame), frame))
    assert_same_fit(found, expected)
    assert found.design.learned.ranks == expected.design.learned.ranks
    assert_close(found.predict().posterior, expected.predict().posterior)


@pytest.mark.parametrize("term", ["h", "scale(b) + interaction(h, up)"])
@pytest.mark.parametrize("cause", ["subset", "gaps"])
def test_a_level_may_lose_all_its_rows(term, cause):
    frame = factors().assign(a=lambda frame: frame["a"].mask(frame["h"] == "X"))
    options = {"subset": frame["h"] != "X"} if cause == "subset" else {"na_action": "omit"}
    fits = [pyda.lda(f"g ~ a + {term}", data, **options) for data in (cut(frame), frame)]
    assert_same_fit(*fits)
    assert_close(*(pyda.cross_validate(fit, 3).posterior for fit in fits))


@pytest.mark.parametrize(("term", "name"), [("h", "h"), ("as.numeric(factor(h))", r"factor\(h\)")])
def test_a_level_that_weighs_nothing_is_named_as_in_memory(term, name):
    frame = factors().assign(w=lambda frame: (frame["h"] != "z") * 2)
    for data in (cut(frame), frame):
        with pytest.raises(PydaError, match=f"factor {name} has level 'z' only in rows of weight"):
            pyda.lda(f"g ~ a + {term}", data, weights="w")


@pytest.mark.parametrize("others", [["mid"], ["lo", "mid", "hi"]])
def test_a_contrast_that_is_constant_in_a_class_costs_no_digits(others):
    frame, rng = table(offset=1e6), np.random.default_rng(2)
    levels = np.where(frame["g"] == "A", rng.choice(["lo", "hi"], 600), rng.choice(others, 600))
    frame["k"] = pd.Categorical(levels, ["lo", "mid", "hi"], ordered=True)
    found, expected = (pyda.group_stats("g ~ a + a:k", data) for data in (cut(frame), frame))
    np.testing.assert_allclose(*(np.diag(s.covariances["A"]) for s in (found, expected)), 1e-8)


def test_heavy_rows_do_not_make_a_factor_an_identifier():
    frame = table()[::30].assign(kind=range(20), w=5)
    stats = [pyda.group_stats("g ~ factor(kind)", data, weights="w") for data in ([frame], frame)]
    assert_close(stats[0].pooled, stats[1].pooled)
