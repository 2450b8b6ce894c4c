"""`transit_curve` with other planets, given transit times, and a single transit."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import QTable
from astropy.time import Time
from fixtures.own_light_curve import (
    FLUX,
    KEPT,
    ORBIT,
    TIME,
    depth,
    labelled_curve,
    light_curve,
    measure,
)
from scenes import Orbit, white

from exofemba import shrink, transit_curve


@pytest.fixture(scope="module")
def curve():
    return labelled_curve()


def test_another_planet_in_step_is_fitted_or_masked(curve):
    other = Orbit(period=3 * ORBIT.period, ratio=0.06, epoch=ORBIT.epoch + 0.09)
    light = light_curve(flux=FLUX * other.flux(TIME))
    elements = {"period": other.period, "epoch": other.epoch, "duration": other.duration * u.day}
    fitted = measure(light, others=[tuple(elements.values())])
    assert fitted.n_transits == curve.n_transits
    assert depth(measure(light, others=elements)) == depth(fitted) == pytest.approx(depth(curve), rel=0.02)
    masked = measure(light, mask=other.flux(TIME) < 1)
    assert depth(masked) == pytest.approx(depth(curve), rel=0.02)
    assert depth(transit_curve(light, **elements, others=[fitted])) == pytest.approx(other.depth, rel=0.03)


def test_given_transit_times_are_used():
    def late(time):
        return 0.1 * np.sin(ORBIT.number(time))

    strict = ORBIT.epoch + ORBIT.period * np.arange(18)
    flux = white(days=80.0).flux[KEPT] * ORBIT.flux(TIME - late(TIME))
    found = measure(
        light_curve(flux=flux), times=Time(strict + late(strict) + 2454833, format="jd", scale="tdb")
    )
    np.testing.assert_allclose(found.transits["centre"], strict + late(strict))
    assert "ttv" in found.flags and depth(found) == pytest.approx(ORBIT.depth, rel=0.03)


def test_times_come_with_their_errors_in_any_form():
    faint = light_curve(flux=white(3, days=80.0).flux[KEPT] * Orbit(period=4.3, ratio=0.018).flux(TIME))
    first = measure(faint)
    table = first.transit_table()
    used = table[table["used"]]
    in_btjd = QTable(
        {"time": used["time"] - 2167 * u.day, "time_err": used["time_err"]}, meta={"time_format": "btjd"}
    )
    again = [
        measure(faint, **times)
        for times in (
            {"times": table},
            {"times": in_btjd},
            {"times": (used["time"], used["time_err"])},
            {"times": used["time"].value + 2454833, "time_errors": used["time_err"].to_value(u.day)},
        )
    ]
    assert [*map(depth, again)] == pytest.approx([depth(again[0])] * 4, rel=1e-4)
    assert "ttv" not in again[0].flags
    before, after = shrink([first, again[0]]).table
    assert abs(after["depth"] - before["depth"]) < 0.5 * before["depth_err"]


def test_a_single_transit():
    found = measure(light_curve()[np.abs(TIME - ORBIT.epoch) < 2], period=None)
    row = shrink(found)[0]
    assert (found.n_transits, found.name) == (1, "transit (single)") and np.isnan(found.period)
    assert abs(row["depth"].value - ORBIT.depth) < 3 * row["depth_err"].value < 0.15 * ORBIT.depth
    assert "transit (single)" in repr(found)
