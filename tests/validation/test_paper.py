import numpy as np
import pytest

from exofemba.validation import paper_tables
from exofemba.validation.paper_markdown import markdown, pivot
from exofemba.validation.paper_model import OTHER_PRIORS, PAPER_PRIORS, atoms, independent_curves
from exofemba.validation.paper_radii import METHODS, SNRS, noise_experiment, simulated_transits


def test_the_bayes_rule_of_a_gaussian_prior_is_linear():
    data = independent_curves("gaussian", 3.0, np.random.default_rng(0))
    assert np.abs(data.bayes - 0.75 * data.theta).max() < 1e-3


@pytest.mark.parametrize("prior", [*PAPER_PRIORS, *OTHER_PRIORS])
def test_bayes_errors_are_orthogonal_to_the_data(prior):
    points, masses = atoms(prior)
    assert (masses @ points, masses @ points**2) == pytest.approx((0, 1), abs=1e-9)
    data = independent_curves(prior, 2.0, np.random.default_rng(1), count=20_000, size=1)
    assert abs(np.mean((data.truth - data.bayes) * np.sin(data.theta))) < 0.015


@pytest.mark.parametrize("experiment", [paper_tables.EXPERIMENTS[0], paper_tables.EXPERIMENTS[-1]], ids=str)
def test_an_experiment_scores_every_method(experiment, monkeypatch):
    monkeypatch.setattr(paper_tables, "SNRS", (2.375,))
    rows = paper_tables.run_experiment(experiment, datasets=2)
    found = {row["method"]: row for row in rows}
    assert tuple(found) == paper_tables.METHODS
    assert found["oracle"]["relative_risk"] == found["oracle"]["score_error"] == 0
    assert max(found, key=lambda method: found[method]["regret"]) == "smoothed"
    assert found["auto"]["regret"] < found["jointica"]["regret"] < found["nt"]["regret"]
    assert "| method | SNR 2.38 |" in markdown("title", pivot(rows, "method", paper_tables.cell))


def test_radii_under_added_noise():
    rows = noise_experiment(*simulated_transits(1000), datasets=1, n_curves=1000, limit=True)
    rmse = {(row["snr"], row["method"]): row["rmse_km"] for row in rows}
    assert rmse[2, "smoothed"] == pytest.approx(35_587, rel=1e-4)
    assert sorted(SNRS, key=lambda snr: -rmse[snr, "smoothed"]) == list(SNRS)
    for snr in SNRS:
        assert rmse[snr, "auto"] <= min(rmse[snr, method] for method in METHODS)
        assert rmse[snr, "limit"] < rmse[snr, "auto"] < 1.3 * rmse[snr, "limit"]


@pytest.mark.parametrize(
    ("curves", "radius", "message"),
    [
        (np.zeros(75), 1, "shape"),
        (np.zeros((3, 75)), [1, 1], "one for each"),
        (np.zeros((3, 75)), 0, "positive"),
    ],
)
def test_bad_curves_are_refused(curves, radius, message):
    with pytest.raises(ValueError, match=message):
        noise_experiment(curves, radius)
