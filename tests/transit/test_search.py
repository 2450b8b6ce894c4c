"""Ephemerides that are stale, and data that contradict them."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import MINUTE, Orbit, assert_depth, curves_of, inject, row, times, white
from scipy.signal import lfilter

from exofemba.archive.catalogs.planets import load_catalog
from exofemba.archive.library import Library
from exofemba.validation.stars import simulate_star

ORBIT = Orbit(7.3, 0.02)


def assert_same(curve, right):
    """As with the right ephemeris, to a fraction of the errors."""
    cycles = np.rint((curve.epoch - right.epoch) / right.period)
    assert abs(curve.epoch - right.epoch - cycles * right.period) < right.epoch_err
    assert abs(curve.period - right.period) < right.period_err
    assert curve.snr == pytest.approx(right.snr, rel=0.06)
    assert curve.flags == right.flags


@pytest.fixture(scope="module")
def light():
    return inject(simulate_star(np.random.default_rng(0), white=1.5e-4, segments=range(1, 5)), ORBIT)


@pytest.fixture(scope="module")
def right(light):
    return curves_of(light, ORBIT.koi())[0]


@pytest.mark.parametrize("durations", [-6, -3.3, -1.5, -0.9, 0.6, 1, 2, 4.5, 6])
def test_a_shifted_epoch_is_found_and_told(light, right, durations):
    [curve] = curves_of(light, replace(ORBIT.koi(), epoch=ORBIT.epoch + durations * ORBIT.duration))
    assert_same(curve, right)
    [note] = curve.notes
    assert float(note.split("found ")[1].split()[0]) == pytest.approx(
        24 * abs(durations) * ORBIT.duration, abs=0.1
    )
    assert ("earlier" if durations > 0 else "later") in note


@pytest.mark.parametrize(("first", "last"), [(0, 0.7), (-2, 3), (5, -4), (1, 6)])
def test_a_wrong_period_is_mended_and_is_no_timing_variation(light, right, first, last):
    period = ORBIT.period * (1 + (last - first) * ORBIT.duration / np.ptp(light.time))
    [curve] = curves_of(
        light, replace(ORBIT.koi(), epoch=ORBIT.epoch + first * ORBIT.duration, period=period)
    )
    assert_same(curve, right)


@pytest.mark.parametrize("factor", [0.2, 0.35, 2.5, 5])
@pytest.mark.parametrize("durations", [0, 2.7])
def test_a_duration_wrong_by_up_to_five(light, right, factor, durations):
    stated = replace(
        ORBIT.koi(), duration=factor * ORBIT.duration, epoch=ORBIT.epoch + durations * ORBIT.duration
    )
    [curve] = curves_of(light, stated)
    assert_same(curve, right)
    assert "not the stated" in curve.notes[-1]


@pytest.mark.parametrize("period", [0.8, 1.3])
def test_deep_frequent_transits_that_a_noise_model_could_learn(period):
    orbit = Orbit(period, 0.13)
    light = inject(white(noise=1e-3, days=25, cadence=2 * MINUTE), orbit)
    found = row(
        light, replace(orbit.koi(), epoch=orbit.epoch + 3.1 * orbit.duration, duration=3 * orbit.duration)
    )
    assert_depth(found, orbit.depth)
    assert found["depth_err"] < 0.005 * orbit.depth


@pytest.mark.parametrize("fraction", [2, 3, 5])
def test_a_fraction_of_the_period_is_named_and_mended(light, right, fraction):
    [curve] = curves_of(light, replace(ORBIT.koi(), period=ORBIT.period / fraction))
    assert curve.flags == ("wrong_period",)
    assert_same(replace(curve, flags=()), right)
    assert f"{curve.period:.6f} d" in curve.notes[0]


@pytest.mark.parametrize("share", [1 / 4, 2 / 3])
def test_a_fraction_of_a_period_so_short_that_the_noise_model_spans_it(share):
    orbit = Orbit(0.79, 0.14, density=0.9)
    light = inject(white(noise=1.5e-3, days=25, cadence=2 * MINUTE), orbit)
    found = row(light, replace(orbit.koi(), period=share * orbit.period))
    assert found["depth"] == pytest.approx(orbit.depth, rel=0.02)
    assert "wrong_period" in found["flags"]


def test_a_duration_so_long_that_the_noise_model_spans_the_orbit():
    orbit = Orbit(4.7, 0.015)
    light = inject(white(noise=3e-5, days=500), orbit)
    found = row(light, replace(orbit.koi(), duration=5 * orbit.duration))
    assert found["depth"] == pytest.approx(orbit.depth, rel=0.02)
    assert found["duration"] == pytest.approx(24 * orbit.duration, rel=0.05)


@pytest.mark.parametrize("phase", np.arange(8) / 8)
def test_on_a_pulsating_star_an_edge_does_not_pass_for_the_transit(data, phase):
    library = Library(data / "tess_noise", offline=True)
    [light] = library.read(library.on_disk("TIC 149989242")).datasets
    orbit = Orbit(5.25, 0.103, epoch=light.time[0] + 5.25 * phase, density=0.25)
    stated = replace(orbit.koi(), epoch=orbit.epoch + 0.2 * orbit.duration, duration=1.1 * orbit.duration)
    assert row(inject(light, orbit), stated)["depth"] == pytest.approx(orbit.depth, rel=0.08)


def test_on_a_pulsating_star_long_transits_are_rarely_far_off(data):
    library, rng, far = Library(data / "tess_noise", offline=True), np.random.default_rng(1), 0
    [light] = library.read(library.on_disk("TIC 149989242")).datasets
    for _ in range(100):
        period, ratio, impact = rng.uniform(2, 10), 10 ** rng.uniform(-1.4, -0.85), rng.uniform(0, 0.8)
        orbit = Orbit(
            period, ratio, impact, light.time[0] + period * rng.random(), 10 ** rng.uniform(-1.2, -0.2)
        )
        late, stretch = rng.normal(0, 0.12) * orbit.duration, np.exp(rng.normal(0, 0.1))
        found = row(
            inject(light, orbit),
            replace(orbit.koi(), epoch=orbit.epoch + late, duration=stretch * orbit.duration),
        )
        far += abs(found["depth"] - orbit.depth) > max(4 * found["depth_err"], 0.15 * orbit.depth)
    assert far <= 3


def test_a_flare_beside_a_faint_transit_is_no_transit_that_points_up():
    orbit, light = Orbit(8.5, 0.012), white(noise=2e-3, days=27, cadence=2 * MINUTE)
    since = light.time - orbit.epoch + orbit.duration
    light = times(light, 1 + 0.07 * (since > 0) * np.exp(-np.abs(since) / 0.01))
    assert "not_detected" in row(inject(light, orbit), orbit)["flags"]


def test_a_stale_planet_does_not_take_its_siblings_transits():
    deep, shallow = Orbit(5.3, 0.08), Orbit(8.9, 0.02, epoch=136.0)
    light = inject(white(days=54), deep, shallow)
    stale = replace(deep.koi(), epoch=deep.epoch + 4 * deep.duration), replace(shallow.koi("b"), epoch=136.3)
    for curve, orbit in zip(curves_of(light, *stale), (deep, shallow), strict=True):
        assert abs(curve.epoch - orbit.nearest(curve.epoch)) < 4 * curve.epoch_err < 0.02


def test_where_there_is_no_planet_none_is_found():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        [curve] = curves_of(simulate_star(rng, segments=range(1, 3)), Orbit(rng.uniform(1, 30)).koi())
        assert "not_detected" in curve.flags
        assert not curve.notes


@pytest.mark.parametrize("ratio", [0.015, 0.1])
def test_a_transit_that_points_up_is_refused(ratio):
    orbit = Orbit(ratio=ratio)
    light = inject(white(days=200), orbit)
    assert "points up" in curves_of(replace(light, flux=2 - light.flux), orbit.koi())[0]


@pytest.mark.parametrize("name", ["K00069.01", "K00889.01"])
def test_real_planets_with_shifted_epochs(data, name):
    [planet] = load_catalog(data / "catalog" / "koi_cumulative_merged.csv").select([name])
    library = Library(data / "kepler", offline=True)
    datasets = list(library.read(library.on_disk(planet.host)).datasets)
    [right] = curves_of(datasets, planet)
    for durations in (1.5, 3, 5):
        assert_same(
            *curves_of(datasets, replace(planet, epoch=planet.epoch + durations * planet.duration)), right
        )


@pytest.mark.parametrize("durations", [-5, 3, 6])
@pytest.mark.parametrize("ratio", [0.035, 0.06])
def test_one_transit_of_an_unlisted_planet_does_not_replace_the_listed_one(durations, ratio):
    orbit = Orbit(10.1, 0.022, epoch=135.5)
    light = inject(white(3, noise=5e-4, days=26, cadence=2 * MINUTE), orbit)
    stranger = Orbit(60, ratio, epoch=orbit.epoch + orbit.period + durations * orbit.duration, density=8)
    found = row(inject(light, stranger), orbit)
    assert_depth(found, orbit.depth)
    assert found["period"] == pytest.approx(orbit.period, abs=0.02)
    assert "not_detected" not in found["flags"]


def test_a_stale_planet_with_one_transit_in_the_data_is_still_found():
    orbit = Orbit(40, 0.04, epoch=140)
    light = inject(white(4, noise=5e-4, days=26, cadence=2 * MINUTE), orbit)
    found = row(light, replace(orbit.koi(), epoch=orbit.epoch + 3 * orbit.duration))
    assert_depth(found, orbit.depth)
    assert found["epoch"] == pytest.approx(orbit.epoch, abs=0.01)


def test_one_deep_dip_on_a_faint_transit_is_no_longer_period():
    orbit = Orbit(1.9, 0.012)
    light = inject(white(5, noise=1e-4, days=70), orbit)
    found = row(inject(light, Orbit(200, 0.2, epoch=orbit.epoch + 9 * orbit.period, density=60)), orbit)
    assert_depth(found, orbit.depth)
    assert found["period"] == pytest.approx(orbit.period, abs=0.001)


def test_half_the_period_is_mended_from_one_transit():
    orbit = Orbit(30, 0.04, epoch=150)
    light = inject(white(6, noise=3e-4, days=40), orbit)
    found = row(light, replace(orbit.koi(), period=orbit.period / 2))
    assert_depth(found, orbit.depth)
    assert "wrong_period" in found["flags"]


@pytest.mark.parametrize("seed", range(8))
def test_a_pulsating_stars_troughs_are_no_misplaced_transits(seed):
    light, orbit = white(seed, noise=4e-4, days=26, cadence=2 * MINUTE), Orbit(4.9, 0.035, density=0.025)
    ringing = np.exp((2j * np.pi / 0.6 - 1.5) * light.exposure)
    waves = lfilter(
        [1], [1, -2 * ringing.real, abs(ringing) ** 2], white(seed + 50, 1, 26, 2 * MINUTE).flux - 1
    )
    found = row(inject(times(light, 1 + 3e-3 * waves / waves.std()), orbit), orbit)
    assert "ttv" not in found["flags"]
    assert abs(found["depth"] - orbit.depth) < 4 * found["depth_err"] or "not_detected" in found["flags"]
