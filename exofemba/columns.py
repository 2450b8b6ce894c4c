"""The result table's columns and flags, and what each means."""

from typing import NamedTuple


class Column(NamedTuple):
    kind: type
    unit: str | None
    description: str


COLUMNS = {
    "koi": Column(str, None, "Kepler Object of Interest"),
    "kepid": Column(int, None, "Kepler Input Catalog number of the star"),
    "kepler_name": Column(str, None, "Name of the confirmed planet"),
    "status": Column(str, None, "ok, or why there is no measurement"),
    "flags": Column(str, None, "Comma-separated cautions"),
    "disposition": Column(str, None, "The catalogue's verdict"),
    "period": Column(float, "d", "Period of the straight line through the transit times"),
    "epoch": Column(float, "d", "Mid-transit time on that line: BKJD, or the light curve's own format"),
    "duration": Column(float, "h", "First to last contact, posterior mean"),
    "impact": Column(float, None, "Impact parameter, posterior mean"),
    "insolation": Column(float, None, "The catalogue's incident flux, in units of the Earth's"),
    "n_transits": Column(int, None, "Transits used"),
    "n_dropped": Column(int, None, "Transits with data that were one-sided or wild, and not used"),
    "snr": Column(float, None, "Measured signal-to-noise"),
    "depth_raw": Column(float, "ppm", "Depth of the smoothed curve, unshrunk, free of exposure smearing"),
    "depth": Column(float, "ppm", "Depth of the shrunk curve"),
    "depth_err": Column(float, "ppm", "1-sigma error of depth"),
    "stellar_radius": Column(float, "solRad", "Radius of the star"),
    "stellar_radius_err": Column(float, "solRad", "1-sigma error of stellar_radius"),
    "stellar_source": Column(str, None, "Where stellar_radius came from"),
    "radius_sqrt_raw": Column(float, "earthRad", "stellar_radius x sqrt(depth_raw)"),
    "radius_sqrt": Column(float, "earthRad", "stellar_radius x sqrt(depth)"),
    "radius_sqrt_err": Column(float, "earthRad", "1-sigma error of radius_sqrt, with the star's"),
    "correction": Column(float, "earthRad", "radius_sqrt - radius_sqrt_raw"),
    "radius_ratio": Column(float, None, "Rp/Rs, allowing for limb darkening and impact: posterior median"),
    "radius_ratio_err": Column(float, None, "1-sigma error of radius_ratio"),
    "radius": Column(float, "earthRad", "radius_ratio x stellar_radius: the value to quote"),
    "radius_err": Column(float, "earthRad", "1-sigma error of radius, with the star's"),
    "radius_lo": Column(float, "earthRad", "16th percentile of radius"),
    "radius_hi": Column(float, "earthRad", "84th percentile of radius"),
    "radius_ratio_flat": Column(float, None, "Rp/Rs under a prior flat in log size"),
    "radius_ratio_flat_err": Column(float, None, "1-sigma error of radius_ratio_flat"),
    "catalog_depth": Column(float, "ppm", "The catalogue's depth, for comparison"),
    "catalog_radius": Column(float, "earthRad", "The catalogue's planet radius, for comparison"),
    "teff": Column(float, "K", "Effective temperature of the star"),
    "kepmag": Column(float, None, "Kepler magnitude of the star"),
    "stellar_density": Column(float, None, "Mean density of the star, in units of the Sun's"),
    "dilution": Column(float, None, "A companion's share of the light, taken out of depths and radii"),
    "noise": Column(float, "ppm", "Scatter of one cadence about its forecast"),
}

INJECTED = (
    "true_depth", "true_ratio", "true_impact", "true_radius", "depth_error", "radius_ratio_error",
    "batman_depth", "batman_ratio", "lightkurve_depth",
)  # fmt: skip
"""The further columns of a table of injected planets."""

FLAGS = {
    "ttv": "The transit times depart from a strict period. The fold follows them.",
    "grazing": "The transit is probably grazing or V-shaped, so the radius is poorly known and may be far larger.",
    "odd_even": "Odd and even transits differ in depth, as for an eclipsing binary at twice the period.",
    "secondary": "There is a second dip at this period: the eclipse of a hot planet, or of a stellar companion.",
    "depth_varies": "The depth changes with quarter or season, as when the signal or stray light is a neighbour's.",
    "too_large": "The radius is above 25 Earth radii, too large for a planet.",
    "not_detected": "Signal-to-noise is below 5. The depth and radius mostly reflect the prior: read them as limits.",
    "few_transits": "Fewer than three transits were used, so the errors rest on the star's noise between transits.",
    "density_mismatch": "The transit's duration and shape do not fit the star's density on a near-circular orbit.",
    "no_stellar_radius": "The star's radius is not known, so only depths and the radius ratio are given.",
    "false_positive": "The catalogue calls this signal a false positive.",
    "long_duration": "The stated duration is over 0.4 of the period, which leaves no sure baseline.",
    "broad_prior": "The star's density or limb darkening is not known, so a broad prior stood in for it.",
}
