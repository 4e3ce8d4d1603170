import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from pyda.core.logit import Likelihood


@pytest.mark.parametrize("shift", [0, 705, 2000, -705, -730, -2000])
@pytest.mark.parametrize(("classes", "baseline"), [(2, True), (3, True), (3, False)])
def test_scores_beyond_the_range_of_exp(classes, baseline, shift):
    rng = np.random.default_rng(0)
    codes, shares = np.arange(12) % classes, rng.dirichlet(np.ones(12))
    scores = rng.normal(size=(classes - baseline, 12))
    scores[:, :4] += shift
    logs = log_softmax(np.vstack([np.zeros((int(baseline), 12)), scores]), axis=0)
    with np.errstate(all="ignore"):
        loss, probabilities = Likelihood.of(codes, classes, shares, baseline).evaluate(scores)
    assert_allclose(loss, -shares @ logs[codes, np.arange(12)], rtol=1e-11)
    assert_allclose(probabilities, np.exp(logs[int(baseline) :]), rtol=1e-11, atol=1e-300)
