"""`transit_curve` on calls and data that are wrong, or only look so."""

import numpy as np
import pytest
from astropy import units as u
from astropy.time import Time
from fixtures.own_light_curve import (
    BJD,
    EARLY,
    FLUX,
    KEPT,
    ORBIT,
    TIME,
    depth,
    labelled_curve,
    light_curve,
    lk,
    measure,
)
from scenes import Orbit, inject, white

from exofemba import InputError, transit_curve
from exofemba.errors import UnmeasurableError


@pytest.fixture(scope="module")
def curve():
    return labelled_curve()


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        ((TIME, FLUX), {"duration": 3.0}, "needs a unit"),
        ((TIME, FLUX), {"duration": 3 * u.m}, "duration is in m"),
        ((TIME, FLUX), {"duration": 5 * u.day}, "below the period"),
        ((TIME, FLUX), {"period": np.nan}, "period must be one finite"),
        ((TIME, FLUX), {"period": "often"}, "period must be numbers"),
        ((TIME, FLUX), {"epoch": [1, 2]}, "epoch must be one"),
        ((TIME, FLUX), {"epoch": BJD}, "far from the data"),
        ((TIME + 2454833, FLUX), {}, "far from the data"),
        ((TIME, FLUX), {"epoch": Time(BJD, format="jd")}, "give their time_format"),
        ((TIME, FLUX), {"time_format": "hjd"}, "time_format must be"),
        (((TIME - TIME[0]) * 86400, FLUX), {}, "not in days"),
        ((TIME, FLUX), {"period": 1e-4, "duration": 1 * u.s}, "orbits"),
        ((TIME, FLUX - 1), {}, "mean was taken out"),
        ((TIME, 1e6 * (FLUX - 1).round(6)), {}, "give it its unit"),
        ((TIME, (DEEP := Orbit(ratio=0.2).flux(TIME) * FLUX) - DEEP.mean()), {}, "mean was taken out"),
        ((TIME, -FLUX), {}, "flux is negative"),
        (((TIME + 2454833).astype("f4"), FLUX), {"epoch": BJD}, "single precision"),
        ((Time((TIME + 2454833).astype("f4").astype(float), format="jd"), FLUX), {"epoch": BJD}, "precision"),
        ((TIME.round(1), FLUX), {}, "too little precision"),
        ((light_curve(),), {"epoch": np.float32(BJD)}, "epoch holds full Julian dates in single precision"),
        ((np.arange(len(TIME)) / 3, FLUX), {}, "not in days"),
        ((light_curve(),), {"time_format": "btjd"}, "the times say they are bkjd"),
        (([light_curve(), (TIME, FLUX)],), {}, "give their time_format"),
        (([light_curve(meta={"MISSION": "TESS", "TICID": n}) for n in (1, 2)],), {}, "TIC 1 and TIC 2"),
        (({"time": TIME, "counts": FLUX},), {}, "no column of fluxes, only time, counts"),
        ((TIME, FLUX), {"exposure": 60}, "give it a unit"),
        ((TIME, FLUX), {"exposure": 2 * u.hour}, "no longer than the 29 min"),
        ((TIME, FLUX), {"exposure": [1, 2] * u.min}, "one for each of the 1 light curves"),
        ((TIME, FLUX), {"band": 5}, "band must be a name"),
        ((TIME, FLUX, FLUX[1:]), {}, "flux_err must be one value"),
        ((TIME, FLUX), {"times": [ORBIT.epoch], "time_errors": [4.0]}, "give their unit"),
        ((TIME, FLUX), {"times": {"tmid": [ORBIT.epoch]}}, "needs a column time"),
        ((TIME, FLUX * np.nan), {}, "no usable points"),
        ((TIME, FLUX[1:]), {}, "one length"),
        ((TIME,), {}, "expected a LightCurve"),
        (([],), {}, "expected a LightCurve"),
        (("file.fits",), {}, r"lightkurve\.read"),
        ((TIME, FLUX), {"mask": [1, 2]}, "True or False"),
        ((TIME, FLUX), {"others": [3.0]}, "each of others"),
        ((TIME, FLUX), {"others": [(3.0, 1.0, 2.0)]}, "needs a unit"),
        ((TIME, FLUX), {"times": [ORBIT.epoch + 2]}, "far from its ephemeris"),
    ],
)
def test_refusals(data, changes, message):
    with pytest.raises(InputError, match=message):
        measure(*data, **changes)


@pytest.mark.parametrize(
    ("factor", "shift", "cause"),
    [
        (24, 0, "period is in hours"),
        (1, 4833, "the epoch counts from the time zero 2450000"),
        (1, -2167, "the epoch counts from the time zero 2457000"),
    ],
)
def test_the_data_tell_a_wrong_unit_or_time_zero(factor, shift, cause):
    orbit = Orbit(period=31.7, ratio=0.04)
    light = inject(white(days=250.0), orbit)
    with pytest.raises(InputError, match=cause):
        transit_curve(
            light_curve(light.time, light.flux),
            period=factor * orbit.period,
            epoch=orbit.epoch + shift,
            duration=orbit.duration * u.day,
        )


def test_a_wrong_time_zero_that_still_falls_near_the_transits_is_measured(curve):
    assert depth(measure(light_curve(), epoch=ORBIT.epoch + 4833)) == pytest.approx(depth(curve), rel=0.01)


def test_times_in_hours_and_a_duration_far_too_short_are_told():
    light = inject(white(2, 3e-4, 20.0, 2 / 1440), ORBIT)
    with pytest.raises(InputError, match="times are in hours"):
        measure(24 * light.time, light.flux, epoch=24 * ORBIT.epoch)
    with pytest.raises(InputError, match="24 times longer"):
        measure(light.time, light.flux, duration=ORBIT.duration * u.hour)


@pytest.mark.parametrize("seed", range(5))
def test_a_variable_star_without_a_transit_is_not_taken_for_a_wrong_call(seed):
    rng = np.random.default_rng(seed)
    spots = 1 + 3e-3 * np.sin(TIME * rng.uniform(0.5, 4)) + 1e-3 * np.sin(TIME * rng.uniform(4, 9))
    period = rng.uniform(10, 70)
    found = measure(TIME, spots * white(seed, days=80.0).flux[KEPT], period=period, epoch=134.2 - 20 * period)
    assert "not_detected" in found.flags and "the time zero" in found.notes[-1]


@pytest.mark.filterwarnings("ignore:.*negative median")
def test_a_negative_flux_that_was_normalised_is_left_out_or_refused(curve):
    good, bad = (light_curve(flux=FLUX - sky, flux_err=FLUX * 1e-4) for sky in (0, 1.5))
    with pytest.raises(InputError, match=r"negative before normalize.*points up"):
        measure(bad.normalize())
    found = measure(lk.LightCurveCollection([good[EARLY], bad[~EARLY]]).stitch())
    assert "points up" in found.notes[0] and depth(found) == pytest.approx(
        depth(measure(good[EARLY])), rel=1e-3
    )
    assert "left out, since the flux is negative" in measure([good[EARLY], bad[~EARLY]]).notes[0]


def test_folded_data_and_data_without_a_transit():
    with pytest.raises(InputError, match="already folded"):
        measure(light_curve().fold(ORBIT.period))
    with pytest.raises(UnmeasurableError, match="no transit falls"):
        measure(TIME[:60], FLUX[:60])
