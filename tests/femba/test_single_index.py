import numpy as np
import pytest
from numpy.testing import assert_allclose

from exofemba.femba import low_rank_single_index, sparse_single_index


def test_sparse_with_given_tuning_by_hand():
    scores = np.array([[1.0, 0.1, -2.0], [9.0, 0.1, -1.0], [1.0, 1.0, 1.0]])
    assert_allclose(sparse_single_index(scores, [3.0, 3.0, 50.0], truncation=5, penalty=1), [0.5, 0, -2.5])


def test_low_rank_with_given_tuning_by_hand():
    scores = np.tile(np.array([[4.0, 0, 0], [0, 1, 0]]), (2, 1, 1))
    estimate = low_rank_single_index(scores, [-1.0, -1.0], kappa=0.5, penalty=2)
    assert_allclose(estimate, [[1 - 2 * np.log(5), 0, 0], [0, 0, 0]], atol=1e-12)


@pytest.mark.parametrize(("fit", "shape"), [(sparse_single_index, (30,)), (low_rank_single_index, (5, 6))])
class TestDefaultTuning:
    def sample(self, shape):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(2000, *shape))
        return x, np.tanh(x.reshape(2000, -1)[:, 0]) + 0.3 * rng.normal(size=2000)

    def test_follows_the_units_and_ignores_an_offset(self, fit, shape):
        x, y = self.sample(shape)
        assert_allclose(fit(x * 1e3, (y + 50) * 1e-8) * 1e5, fit(x, y), atol=1e-8)

    @pytest.mark.parametrize(("count", "value"), [(1, 1e3), (3, 1e6), (20, -1e30)])
    def test_survives_wild_responses(self, fit, shape, count, value):
        x, y = self.sample(shape)
        y[:count] = value
        estimate = fit(x, y)
        assert estimate.flat[0] > 0.9 * np.linalg.norm(estimate)

    def test_finds_nothing_in_a_constant_and_little_in_noise(self, fit, shape):
        x, y = self.sample(shape)
        assert not fit(x, np.ones(2000)).any()
        assert np.linalg.norm(fit(x, y[::-1])) < 0.03

    def test_names_bad_input(self, fit, shape):
        x, y = self.sample(shape)
        for arguments, tuning, message in [
            ((x[..., None], y), {}, "scores must have shape"),
            ((x, y[1:]), {}, "one value per score"),
            ((x, y * np.nan), {}, "y must be finite"),
            ((x[:1], y[:1]), {}, "too few"),
            ((x, y), {"penalty": -1}, "penalty must be"),
        ]:
            with pytest.raises(ValueError, match=message):
                fit(*arguments, **tuning)
