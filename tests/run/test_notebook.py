"""`transit_curve` on simulated light curves, in the forms that users hold."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Table
from astropy.time import Time, TimeDelta
from astropy.utils.masked import Masked
from fixtures.own_light_curve import (
    BJD,
    EARLY,
    FLUX,
    LIGHT,
    ORBIT,
    TIME,
    depth,
    labelled_curve,
    light_curve,
    lk,
    measure,
)
from scenes import LIMB, inject, white

from exofemba import InputError, shrink


@pytest.fixture(scope="module")
def curve():
    return labelled_curve()


def test_the_depth_and_radius_are_batmans(curve):
    row = shrink(curve, stellar_radius=1, stellar_mass=1, limb_darkening=LIMB)[0]
    assert (row.name, row["status"], row.flags) == ("Star (4.3 d)", "ok", ())
    assert abs(row["depth"].value - ORBIT.depth) < 3 * row["depth_err"].value < 0.04 * ORBIT.depth
    assert abs(row["radius_ratio"] - ORBIT.ratio) < 2 * row["radius_ratio_err"]
    assert row["radius"].to_value(u.solRad) == pytest.approx(row["radius_ratio"], rel=1e-4)
    assert "Star (4.3 d)" in repr(curve) and "unshrunk depth" in curve._repr_html_()


ORDER = np.random.default_rng(0).permutation(len(TIME))
STEPPED = FLUX * np.where(EARLY, 5e4, 6e4)
MAGNITUDES = 12 - 2.5 * np.log10(FLUX)
GAP = np.arange(166, 168, LIGHT.exposure)


def with_gap_filled(value, flux=FLUX):
    return np.insert(TIME, EARLY.sum(), GAP), np.insert(flux, EARLY.sum(), np.full(len(GAP), value))


def with_strays(value, flux=FLUX):
    """With a point of this value half a cadence after every fiftieth."""
    rows = np.arange(25, len(TIME), 50)
    return np.insert(TIME, rows, TIME[rows - 1] + LIGHT.exposure / 2), np.insert(flux, rows, value)


def archive_table():
    """As `Table.read` gives it: big-endian, masked, with units that astropy cannot read and a flagged point."""
    table = Table(meta={"TELESCOP": "TESS", "BJDREFI": 2454833, "BJDREFF": 0.0}, masked=True)
    table["TIME"] = np.ma.masked_invalid(np.r_[TIME, 134.21, np.nan].astype(">f8"))
    table["PDCSAP_FLUX"] = (5e4 * np.r_[FLUX, 0.9995, 1]).astype(">f4")
    table["PDCSAP_FLUX"].unit = u.Unit("e-/s", parse_strict="silent")
    table["QUALITY"] = np.r_[np.zeros(len(TIME)), 32, 0].astype(">i4")
    return table


SAME_DATA = {
    "an archive's table": lambda: (archive_table(),),
    "its records": lambda: (np.array(archive_table().filled()[:-1]),),
    "its frame": lambda: (archive_table().to_pandas(),),
    "to_pandas": lambda: (light_curve().to_pandas(),),
    "a series": lambda: (light_curve().to_pandas()["flux"],),
    "two series": lambda: (pd.Series(TIME, index=ORDER), pd.Series(FLUX, dtype="Float64")),
    "other headings": lambda: (pd.DataFrame({"Time (BJD-2454833)": TIME, "Mag": MAGNITUDES}),),
    "loadtxt": lambda: (np.column_stack([TIME, FLUX, np.full(len(TIME), 1e-4)]),),
    "pairs of arrays": lambda: ([(TIME[EARLY], FLUX[EARLY]), (TIME[~EARLY], 3 * FLUX[~EARLY])],),
    "lists of arrays": lambda: ([TIME[EARLY], TIME[~EARLY]], [FLUX[EARLY], 3 * FLUX[~EARLY]]),
    "bare numbers in a LightCurve": lambda: (lk.LightCurve(time=TIME, flux=FLUX),),
    "ppm about zero": lambda: (TIME, 1e6 * (FLUX - 1) * u.Unit(1e-6)),
    "per cent about zero": lambda: (TIME, 100 * (FLUX - 1) * u.percent),
    "millimagnitudes": lambda: (TIME, 1000 * (MAGNITUDES - 12) * u.mmag),
    "magnitudes that stitch has stripped": lambda: (
        lk.LightCurveCollection(
            [
                light_curve(
                    flux=MAGNITUDES * u.mag, data={"irm1": MAGNITUDES * u.mag}, meta={"FLUX_ORIGIN": "irm1"}
                )
            ]
        ).stitch(),
    ),
    "a gap of zeros": lambda: with_gap_filled(0),
    "a gap of ones": lambda: with_gap_filled(1),
    "stray ones": lambda: with_strays(1),
    "an interpolated gap": lambda: with_gap_filled(
        np.linspace(*FLUX[EARLY.sum() - 1 :][:2], len(GAP) + 2)[1:-1]
    ),
    "stray -999": lambda: with_strays(-999),
    "stray 1e30": lambda: with_strays(1e30),
    "stray magnitudes of 99.999": lambda: (lambda t, m: (t, m * u.mag))(*with_strays(99.999, MAGNITUDES)),
    "times of zero": lambda: (
        np.insert(TIME, [5, 900, 901], 0),
        np.insert(FLUX, [5, 900, 901], [1, 0.9, 1.1]),
    ),
    "arrays": lambda: (TIME, FLUX),
    "tuple": lambda: ((TIME, FLUX, FLUX * 0),),
    "lists": lambda: (TIME.tolist(), FLUX.tolist()),
    "dictionary": lambda: ({"time": TIME, "flux": FLUX},),
    "hours": lambda: ((TIME * u.day).to(u.hour), FLUX),
    "electrons": lambda: (light_curve(flux=FLUX * 5e4 * u.electron / u.s),),
    "ppm": lambda: (light_curve().normalize("ppm"),),
    "magnitudes": lambda: (TIME, MAGNITUDES * u.mag),
    "shuffled": lambda: (TIME[ORDER], FLUX[ORDER]),
    "backwards": lambda: (TIME[::-1], FLUX[::-1]),
    "each point twice": lambda: (TIME.repeat(2), FLUX.repeat(2)),
    "end to end": lambda: (np.r_[TIME, TIME + 1e-4], np.r_[FLUX, 2 * FLUX]),
    "quarters at two levels": lambda: (light_curve(flux=STEPPED),),
    "arrays at two levels": lambda: (TIME, STEPPED),
    "NaN": lambda: (np.r_[np.nan, TIME, 300], np.r_[0.5, FLUX, np.inf]),
    "masked": lambda: (np.r_[TIME, 134.21], np.ma.masked_less(np.r_[FLUX, 0.0], 0.5)),
    "masked quantity": lambda: (np.r_[TIME, 134.21], Masked(np.r_[FLUX, 0] * u.one, np.r_[FLUX, 0] == 0)),
    "collection": lambda: (
        lk.LightCurveCollection(
            [
                light_curve(flux=STEPPED)[~EARLY],
                light_curve(TIME + 100, FLUX * np.nan),
                light_curve()[EARLY],
                light_curve()[EARLY],
            ]
        ),
    ),
}


@pytest.mark.parametrize("form", SAME_DATA)
def test_the_same_data_in_any_form(curve, form):
    found = measure(*SAME_DATA[form]())
    assert found.n_transits == curve.n_transits
    assert (depth(found), found.snr) == pytest.approx((depth(curve), curve.snr), rel=2e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"epoch": BJD},
        {"epoch": ORBIT.epoch * u.day},
        {"epoch": Time(BJD, format="jd", scale="tdb")},
        {"epoch": Time(BJD - 2457000, format="btjd")},
        {"epoch": Time(Time(BJD, format="jd", scale="tdb").tai.isot, scale="tai")},
        {"epoch": Time(BJD - 66.184 / 86400, format="jd", scale="utc")},
        {"period": (ORBIT.period * u.day).to(u.hour), "duration": 24 * ORBIT.duration * u.hour},
        {"period": TimeDelta(ORBIT.period * u.day), "duration": TimeDelta(ORBIT.duration * u.day)},
    ],
)
def test_the_same_ephemeris_in_any_form(curve, changes):
    found = measure(light_curve(), **changes)
    np.testing.assert_allclose(found.transits["centre"], curve.transits["centre"], rtol=0, atol=1e-6)
    assert depth(found) == pytest.approx(depth(curve), rel=1e-4)


@pytest.mark.parametrize(("form", "label"), [("jd", "jd"), ("mjd", "mjd"), ("btjd", "btjd"), ("isot", "jd")])
def test_light_curves_in_any_time_format(curve, form, label):
    light = light_curve()
    light.time.format = form
    found = measure(light, epoch=Time(ORBIT.epoch, format="bkjd"))
    assert found.time_format == label
    assert found.epoch + found.time_zero == pytest.approx(curve.epoch + 2454833, abs=1e-5)
    assert Time(found.epoch, format=label, scale="tdb").bkjd == pytest.approx(curve.epoch, abs=1e-5)
    assert found.detrended().time.bkjd[0] == pytest.approx(curve.detrended().time.bkjd[0], abs=1e-5)


@pytest.mark.parametrize(
    ("data", "changes", "zero"),
    [
        ((), {"time": TIME, "flux": FLUX, "time_format": "BKJD"}, 2454833),
        ((TIME + 4833, FLUX), {"time_format": 2450000}, 2450000),
        ((lk.LightCurve(time=TIME, flux=FLUX),), {"time_format": "bkjd"}, 2454833),
        ((archive_table(),), {}, 2454833),
        (({"MJD": TIME + 54832.5, "flux": FLUX},), {}, 2400000.5),
        ((Table.Column(TIME, unit=u.Unit("BJD - 2454833, days", parse_strict="silent")), FLUX), {}, 2454833),
        (
            ([(TIME[EARLY], FLUX[EARLY]), (TIME[~EARLY] - 2167, FLUX[~EARLY])],),
            {"time_format": ["bkjd", "btjd"]},
            2454833,
        ),
    ],
)
def test_bare_times_whose_zero_is_stated(curve, data, changes, zero):
    found = measure(*data, **changes, epoch=BJD)
    assert (found.time_zero, found.n_transits) == (zero, curve.n_transits)
    assert found.epoch + zero == pytest.approx(curve.epoch + 2454833, abs=1e-5, rel=0)


@pytest.mark.parametrize("data", [(TIME, FLUX), (lk.LightCurve(time=TIME, flux=FLUX),)])
def test_an_unknown_time_zero_gives_no_date(data):
    found = measure(*data)
    assert np.isnan(found.time_zero) and shrink(found).table["epoch_bjd"].mask.all()


def test_datetimes_are_utc(curve):
    dates = pd.DatetimeIndex(Time(TIME, format="bkjd").utc.datetime64, name="time")
    found = measure(pd.DataFrame({"flux": FLUX}, dates), epoch=Time(ORBIT.epoch, format="bkjd"))
    assert found.time_format == "jd utc" and "no true BJD" in found.notes[-1]
    assert Time(found.epoch, format="jd").tdb.bkjd == pytest.approx(curve.epoch, abs=1e-5)


def test_two_missions_need_an_epoch_that_says_what_it_is(curve):
    late = light_curve()[~EARLY]
    late.time.format = "btjd"
    with pytest.raises(InputError, match="time formats differ"):
        measure([light_curve()[EARLY], late])
    assert depth(measure([light_curve()[EARLY], late], epoch=BJD)) == pytest.approx(depth(curve), rel=1e-4)


def test_rounded_times_are_bins():
    light = inject(white(2, 3e-4, 20.0, 2 / 1440), ORBIT)
    found = measure(light.time.round(2), light.flux)
    assert found.exposure == pytest.approx(0.01, rel=1e-3) and "precision of 14 min" in found.notes[0]
    assert shrink(found)[0]["depth"].value == pytest.approx(ORBIT.depth, rel=0.03)


@pytest.mark.parametrize("minutes", [(1 / 3,), (2,), (10,), (2, 30)])
def test_any_cadence_and_a_mixture(minutes):
    parts = [inject(white(1, 2e-4 / np.sqrt(m), 12.0, m / 1440), ORBIT) for m in minutes]
    time = np.concatenate([part.time + 3 * ORBIT.period * i for i, part in enumerate(parts)])
    found = measure(time, np.concatenate([part.flux for part in parts]))
    assert found.n_transits == 3 * len(parts)
    assert shrink(found)[0]["depth"].value == pytest.approx(ORBIT.depth, rel=0.03)


def test_lightkurve_is_imported_late_and_quietly():
    script = """
import sys, exofemba.run.measuring, exofemba.run.shrinking
assert not {"lightkurve", "matplotlib", "pandas"} & set(sys.modules)
exofemba.results.lightcurves.import_lightkurve()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
