"""Timing variations, the ephemeris's errors, and times that the user gives."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import CADENCE, SUN, Orbit, assert_depth, curves_of, inject, row, times, white

from exofemba.results.table import plain_columns
from exofemba.results.tabulate import tabulate
from exofemba.transit.curve import Ephemeris
from exofemba.transit.measure import measure_star

ORBIT, DAYS = Orbit(9.7, 0.012), 700


def planet_of(seed, snr, amplitude=0.0):
    """A light curve whose transits follow a sinusoid of `amplitude` durations, and their depth in it over the truth."""
    rng = np.random.default_rng(seed)
    light = white(
        seed, 0.88e-6 * ORBIT.depth * np.sqrt(DAYS / ORBIT.period * ORBIT.duration / CADENCE) / snr, DAYS
    )
    late = (
        amplitude * ORBIT.duration * np.sin(2 * np.pi * (light.time / rng.uniform(120, 700) + rng.random()))
    )
    loss = 1 - ORBIT.flux(light.time - late)
    return times(light, 1 - loss), 1 - loss @ (light.flux - 1) / (loss @ loss)


def table_of(curves):
    planets = [replace(ORBIT.koi(str(n)), host="") for n in range(len(curves))]
    return plain_columns(tabulate(planets, [SUN] * len(curves), curves).table)


@pytest.mark.parametrize(("amplitude", "bias"), [(0.0, 0.025), (0.3, 0.05)])
def test_faint_planets_keep_their_depth_with_or_without_timing_variations(amplitude, bias):
    lights, seen = zip(*(planet_of(seed, 14, amplitude) for seed in range(50)), strict=True)
    curves = [curves_of(light, ORBIT.koi())[0] for light in lights]
    found = table_of(curves)
    assert abs(np.mean(found["depth"] / ORBIT.depth / seen) - 1) < bias
    assert np.mean(np.abs(found["depth"] - ORBIT.depth) < 1.96 * found["depth_err"]) >= 0.88
    assert np.median(found["depth_err"]) < 1.3 * ORBIT.depth / 14
    assert sum("ttv" in curve.flags for curve in curves) in (range(30, 51) if amplitude else range(2))


@pytest.mark.parametrize("snr", [15, 100])
def test_the_errors_of_period_and_epoch_are_honest(snr):
    curves = [curves_of(planet_of(seed, snr)[0], ORBIT.koi())[0] for seed in range(100, 150)]
    pulls = np.array(
        [
            ((c.period - ORBIT.period) / c.period_err, (c.epoch - ORBIT.nearest(c.epoch)) / c.epoch_err)
            for c in curves
        ]
    )
    assert np.sqrt(np.mean(pulls**2, axis=0)) == pytest.approx([1, 1], abs=0.25)
    assert abs(np.corrcoef(pulls.T)[0, 1]) < 0.35


def test_a_strong_planets_small_variations_are_flagged_and_measured():
    orbit, light = Orbit(7.6, 0.04), white(days=1400)
    [curve] = curves_of(inject(light, orbit, late=1.5 * np.sin(light.time / 43) / 1440), orbit.koi())
    assert curve.flags == ("ttv",)
    assert 1440 * curve.ttv_amplitude == pytest.approx(1.5, abs=0.4)
    assert curve.ttv_significance > 5


def given_back(light, curve, scale=1.0):
    transits = curve.transits
    errors = tuple(scale * transits["time_err"].astype(float))
    planet = Ephemeris("b", ORBIT.period, ORBIT.epoch, ORBIT.duration, tuple(transits["time"]), errors)
    return measure_star([light], [planet])[0]


@pytest.mark.parametrize("amplitude", [0, 0.5])
def test_a_planets_own_times_given_back_change_nothing(amplitude):
    light = planet_of(7, 25, amplitude)[0]
    [curve] = curves_of(light, ORBIT.koi())
    again = given_back(light, curve)
    found = table_of([curve, again])
    assert abs(np.diff(found["depth"])[0]) < 0.3 * found["depth_err"][0]
    assert again.flags == curve.flags == ("ttv",) * bool(amplitude)


def test_precise_times_from_elsewhere_stand():
    light, number = white(days=400), np.arange(42)
    late = np.random.default_rng(3).normal(0, 0.1, 43)
    given = tuple(ORBIT.epoch + number * ORBIT.period + late[:42])
    planet = Ephemeris("b", ORBIT.period, ORBIT.epoch, ORBIT.duration, given, (1e-4,) * 42)
    [curve] = measure_star([inject(light, ORBIT, late=late[ORBIT.number(light.time)])], [planet])
    assert np.abs(curve.transits["centre"] - given[: len(curve.transits)]).max() < 3e-4
    assert curve.snr > 20


def test_a_short_orbits_rapid_variations_are_followed_transit_by_transit():
    orbit, light = Orbit(1.2, 0.06), white(7, noise=1e-4, days=700)
    late = 0.25 * orbit.duration * np.sin(2 * np.pi * orbit.number(light.time) / 9.3)
    found = row(inject(light, orbit, late=late), orbit)
    assert_depth(found, orbit.depth, within=0.01)
    assert found["flags"] == "ttv"
