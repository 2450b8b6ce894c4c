"""Variability in step with the orbit."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import SUN, Orbit, assert_depth, curves_of, inject, row, times, white

from exofemba.validation.stars import simulate_star

HOT = Orbit(1.5, 0.1)


def phase_curve(time, orbit, tides, eclipse, at=0.5):
    phase = 2 * np.pi * (time - orbit.epoch) / orbit.period
    hidden = (1 - replace(orbit, epoch=orbit.epoch + at * orbit.period).flux(time)) / (orbit.depth * 1e-6)
    return 1 - tides * (np.cos(2 * phase) + 0.2 * np.cos(phase) - 0.05 * np.sin(phase)) - eclipse * hidden


@pytest.mark.parametrize("tides", [5e-5, 1e-3, 1e-2])
@pytest.mark.parametrize(("eclipse", "at"), [(2e-4, 0.5), (3e-3, 0.42)])
def test_a_phase_curve_neither_biases_nor_blurs_the_depth_nor_hides_an_eclipse(tides, eclipse, at):
    light = inject(simulate_star(np.random.default_rng(1), white=2e-4, spots=1e-3, segments=range(1, 3)), HOT)
    plain, found = row(light, HOT), row(times(light, phase_curve(light.time, HOT, tides, eclipse, at)), HOT)
    assert_depth(found, HOT.depth)
    assert abs(found["depth"] - plain["depth"]) < 1.5 * plain["depth_err"]
    assert found["depth_err"] < 1.35 * plain["depth_err"]
    assert found["flags"] == "secondary"


def test_cut_outs_allow_for_a_phase_curve_that_they_cannot_show():
    light = inject(white(noise=1e-4, days=200, cadence=0.005), HOT)
    light = times(light, phase_curve(light.time, HOT, 5e-4, 0))
    found = row(light[np.abs(light.time - HOT.nearest(light.time)) < HOT.duration], HOT)
    assert_depth(found, HOT.depth)
    assert found["depth_err"] < 0.01 * HOT.depth


def test_a_sinusoid_is_no_transit():
    orbit, light = Orbit(0.54, 0.05, density=0.4), white(days=90)
    phase = 2 * np.pi * (light.time - orbit.epoch) / orbit.period
    assert (
        "odd_shape" in row(times(light, 1 - 3e-3 * np.cos(phase) - 3e-4 * np.cos(2 * phase)), orbit)["flags"]
    )


def test_a_lopsided_dip_is_no_transit():
    orbit, light = Orbit(2.3, 0.05), white(days=90)
    late = (light.time - orbit.nearest(light.time)) / orbit.duration + 0.4
    assert "odd_shape" in row(times(light, 1 - 3e-3 * (late > 0) * np.exp(-2 * np.abs(late))), orbit)["flags"]


@pytest.mark.parametrize(("size", "eclipse"), [(0.1, 0), (1, 0), (3, 0.1), (0, 0.1)])
def test_a_wide_orbits_phase_curve_and_eclipse_leave_the_depth_alone(size, eclipse):
    orbit = Orbit(6.1, 0.04)
    light = inject(white(noise=1e-4, days=700), orbit)
    phase = 2 * np.pi * (light.time - orbit.epoch) / orbit.period
    hidden = 1 - replace(orbit, epoch=orbit.epoch + orbit.period / 2).flux(light.time)
    plain = row(light, orbit)
    found = row(times(light, 1 - eclipse * hidden + 1e-6 * orbit.depth * size * np.sin(phase) ** 2), orbit)
    assert found["depth"] == pytest.approx(plain["depth"], abs=plain["depth_err"])
    assert found["depth_err"] < 1.15 * plain["depth_err"]
    assert found["flags"] == ("secondary" if eclipse else "")


@pytest.mark.parametrize(("period", "density"), [(0.7, 0.3), (1.1, 0.25), (2.0, 0.5)])
@pytest.mark.parametrize(("ratio", "eclipse"), [(0.07, 0.5), (0.2, 0.5), (0.2, 0.05), (0.1, 0)])
def test_on_a_tight_orbit_the_eclipse_and_the_tides_take_nothing_from_the_depth(
    period, density, ratio, eclipse
):
    orbit = Orbit(period, ratio, density=density)
    light = inject(
        simulate_star(np.random.default_rng(2), white=4e-4, spots=2e-3, segments=range(1, 5)), orbit
    )
    light = times(light, phase_curve(light.time, orbit, 1e-8 * orbit.depth, 1e-6 * eclipse * orbit.depth))
    found, [curve] = row(light, orbit, replace(SUN, mass=density)), curves_of(light, orbit.koi())
    assert_depth(found, orbit.depth, within=0.005)
    assert found["depth_err"] < 0.05 * orbit.depth
    assert found["flags"] == "secondary" * bool(eclipse)
    assert 1e6 * curve.secondary_depth == pytest.approx(
        eclipse * orbit.depth, rel=0.15, abs=0.01 * orbit.depth
    )
