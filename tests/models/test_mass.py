import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pyda

# saveRDS() of MASS::lda(Species ~ poly(Petal.Length, 2) + scale(Petal.Width) + wide) on iris,
# where wide is factor(Sepal.Width > 3, labels = c("no", "yes")).
SAVED = Path(__file__).parent / "fits" / "iris_lda.rds"


def test_a_formula_fit_gives_rs_posteriors():
    rows = pyda.datasets.load("iris").iloc[[70, 133]].assign(wide=["yes", "no"])
    posterior = pyda.load(SAVED).predict(rows).posterior["versicolor"]
    np.testing.assert_allclose(posterior, [0.796738811390, 0.802421189659], rtol=1e-11)


def test_it_needs_no_r():
    code = "import sys; sys.modules['rpy2'] = None; import pyda; "
    code += "print(pyda.load(sys.argv[1]).N)"
    assert subprocess.check_output([sys.executable, "-c", code, SAVED], timeout=120) == b"150\n"


def test_a_damaged_file_is_read_or_refused(tmp_path):
    content, rng = gzip.decompress(SAVED.read_bytes()), np.random.default_rng(0)
    cut = [content[:size] for size in (0, 5, 200, len(content) - 1)]
    for damaged in cut:
        (tmp_path / "fit.rds").write_bytes(damaged)
        with pytest.raises(pyda.PydaError, match="cannot be read"):
            pyda.load(tmp_path / "fit.rds")
    names = [b"prior", b"means", b"lev", b"dimnames", b"dim", b"names", b"alpha", b"norm2"]
    names += [b"coefs", b"center", b"xlevels", b"intercept", b"predvars", b"nmatrix.2", b"class"]
    outcomes = set()
    for name in names:
        renamed = bytes(rng.permutation(np.frombuffer(name.upper(), np.uint8)))
        (tmp_path / "fit.rds").write_bytes(content.replace(name, renamed))
        with pytest.raises((pyda.PydaError, pyda.PydaWarning)) as refusal:
            pyda.load(tmp_path / "fit.rds")
        outcomes.add(refusal.type)
    assert len(outcomes) == 2
