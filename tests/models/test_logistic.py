import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda

IRIS = pyda.datasets.load("iris")
TWO = IRIS[50:].astype({"Species": str})


def test_a_two_by_two_table_has_the_closed_form():
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": list("abab"), "n": [30, 10, 15, 45]})
    fit = pyda.logistic("y ~ x", cells, weights="n")
    assert_allclose(pyda.coef(fit), [np.log(1 / 3), np.log(9)])
    # As in glm, the standard errors of two classes are those of the step before the last.
    assert_allclose(fit.standard_errors["x"], np.sqrt((1 / cells["n"]).sum()), rtol=1e-4)
    assert_allclose(fit.predict({"x": [0, 1]}).posterior["b"], [0.25, 0.75])
    assert fit.separation is None


@pytest.mark.parametrize(("rows", "classes"), [(300, 4), (60_000, 2)])
def test_equals_statsmodels(rows, classes):
    from statsmodels.discrete.discrete_model import Logit, MNLogit

    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    x = rng.normal(size=(rows, 9)) + y[:, None] / 4
    theirs = (MNLogit if classes > 2 else Logit)(y, np.c_[np.ones(rows), x]).fit(disp=False)
    fit = pyda.logistic(x, y)
    assert_allclose(fit.coefficients, theirs.params.T, atol=1e-8)
    assert_allclose(fit.standard_errors, theirs.bse.T, rtol=1e-8 if classes > 2 else 1e-4)


def test_complete_separation_is_named_and_still_classifies():
    insects = pyda.datasets.load("insects")
    with pytest.warns(pyda.PydaWarning, match=r"is complete separation.*glmnet\(\)"):
        fit = pyda.logistic("especie ~ .", insects)
    assert (fit.separation, fit.converged) == ("complete", False)
    assert "Complete separation" in str(fit) and "Complete separation" in str(fit.summary())
    assert (fit.predict().class_ == insects["especie"]).all()


def test_quasi_complete_separation_names_the_class_or_column():
    with pytest.warns(pyda.PydaWarning, match="quasi-complete.*sets 'setosa' apart"):
        assert pyda.logistic("Species ~ .", IRIS).separation == "quasi-complete"
    rare = TWO.assign(rare=np.arange(100) < 3)
    with pytest.warns(pyda.PydaWarning, match="quasi-complete separation, as 'rareTRUE' rules"):
        pyda.logistic("Species ~ Sepal.Length + rare", rare)


@pytest.mark.parametrize("far", [1e3, 1e7])
def test_a_far_row_is_not_separation(far):
    x, y = TWO["Sepal.Length"].to_numpy(), TWO["Species"].to_numpy()
    fit = pyda.logistic(np.append(x, far)[:, None], np.append(y, "virginica"))
    assert fit.separation is None
    assert_allclose(fit.coefficients, pyda.logistic(x[:, None], y).coefficients, rtol=1e-6)


def test_aliased_columns_are_left_out():
    data = TWO.assign(one=0.1, both=TWO["Sepal.Length"] - TWO["Petal.Width"])
    with pytest.warns(pyda.PydaWarning, match="2 coefficients not defined.*'one' and 'both'"):
        fit = pyda.logistic("Species ~ .", data)
    assert fit.coefficients[["one", "both"]].isna().all()
    plain = pyda.logistic("Species ~ .", TWO)
    assert_allclose(fit.predict(data).posterior, plain.predict().posterior, atol=1e-10)


def test_refit_and_update():
    fit, rows = pyda.logistic("Species ~ .", TWO), np.arange(10, 95)
    assert_allclose(fit.refit(fit.source.take(rows)).coef(), fit.update(subset=rows).coef())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(4), list("aabb")), r"4 rows cannot determine.*glmnet\(\)"),
        (("Species ~ Sepal.Length - 1", TWO), "always has an intercept"),
        ((TWO[["Sepal.Length"]] * 1e200, TWO["Species"]), "'Sepal.Length' are too large"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(pyda.PydaError, match=message):
        pyda.logistic(*arguments)


def test_rs_family_is_taken():
    iris = pyda.datasets.load("iris")
    fit = pyda.logistic("Sepal.Length > 6 ~ Sepal.Width", family="binomial", data=iris)
    assert_allclose(fit.coefficients, [1.543877, -0.630935], atol=1e-6)
    with pytest.raises(pyda.PydaError, match="More than two classes"):
        pyda.logistic("Species ~ Sepal.Width", iris, "binomial")


@pytest.mark.parametrize("model", ["logistic", "glmnet", "cv_glmnet"])
def test_proportions_are_not_taken_for_classes(model):
    with pytest.raises(pyda.PydaError, match="the response holds fractions"):
        getattr(pyda, model)(np.arange(12), np.tile([0.25, 0.5, 0.6], 4))


def test_fractions_are_classes_on_request():
    fit = pyda.logistic(np.arange(12), np.tile([0.25, 0.5, 0.6], 4), "multinomial")
    assert fit.coefficients.index.tolist() == [0.5, 0.6]


def test_separated_classes_with_uneven_weights_never_fit_worse_than_no_slopes():
    rng, g = np.random.default_rng(531), np.arange(12) % 4
    x = rng.normal(size=(12, 5)) + rng.normal(size=(4, 5))[g] * rng.choice([0, 0.5, 2])
    with pytest.warns(pyda.PydaWarning, match="separation"):
        fit = pyda.logistic(x, g, weights=rng.choice([0.01, 1, 3, 100], 12))
    assert fit.deviance < fit.null_deviance
