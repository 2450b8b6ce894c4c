"""From a settled fold to its curve."""

from math import hypot

import numpy as np
from numpy.typing import NDArray

from exofemba.transit import eclipses, vetting
from exofemba.transit.calibration import Scales, band_fits, disagreement, variance_scales, with_product_errors
from exofemba.transit.curve import TRANSITS, DatasetSummary, TransitCurve
from exofemba.transit.ephemerides import departures, solve_ephemeris
from exofemba.transit.filtering import earlier_filtering, erratic_depths
from exofemba.transit.fold import Fold
from exofemba.transit.guess import LONGEST_DURATION
from exofemba.transit.phases import NO_DIP, Dip, Scan, scan_phases, strongest_dip
from exofemba.transit.points import detrended
from exofemba.transit.track import Track


def _transits(fold: Fold, tracks: list[Track], scales: Scales, zero: int) -> NDArray[np.void]:
    transits = np.zeros(len(fold.centres), TRANSITS)
    transits["number"], transits["centre"], transits["used"] = fold.number - zero, fold.centres, fold.used
    transits["time"] = fold.predicted + fold.shifts * fold.duration
    transits["time_err"] = fold.duration * np.sqrt(scales.shape / np.maximum(fold.shift_weights, 1e-6))
    transits["depth"] = np.where(fold.usable, fold.depths, 0).clip(-1e6, 1e6) / tracks[0].level
    transits["depth_err"] = np.sqrt(scales.null / np.maximum(fold.depth_weights, 1e-6))
    for track in reversed(tracks):
        transits["segment"][track.usable] = track.segments[track.usable]
    return transits


def _points(
    fold: Fold, tracks: list[Track]
) -> tuple[np.ndarray, NDArray[np.void], tuple[DatasetSummary, ...]]:
    """How many points each transit has, all of them in order of transit, and their datasets."""
    owners, points, datasets = zip(*(detrended(fold, track) for track in tracks), strict=True)
    for place, own in enumerate(points):
        own["dataset"] = place
    owner = np.concatenate(owners)
    joined = np.concatenate(points)[np.argsort(owner, kind="stable")] if len(tracks) > 1 else points[0]
    return np.bincount(owner, minlength=len(fold.centres)), joined, datasets


def _secondary(fold: Fold, scans: list[Scan]) -> Dip:
    periodic = np.isfinite(fold.guess.stated.period)
    return eclipses.modelled(fold, strongest_dip(scans, int(fold.used.sum())) if periodic else NO_DIP)


def _dropped(fold: Fold) -> int:
    """How many transits have a point inside, and were not used."""
    edges = fold.centres[~fold.used, None] + [-fold.duration / 2, fold.duration / 2]
    rows = sum(track.series.dataset.time.searchsorted(edges) for track in fold.tracks)
    return int(np.count_nonzero(np.diff(rows)))


def summarise(fold: Fold) -> TransitCurve:
    stated, scans = fold.guess.stated, [scan_phases(fold, track) for track in fold.tracks]
    scales = [variance_scales(fold, track, scan) for track, scan in zip(fold.tracks, scans, strict=True)]
    weighed, product_error = with_product_errors(fold, scales)
    leading, *others = band_fits(fold, weighed)
    tracks = [track for track in fold.tracks if track.usable.any()]
    tracks.sort(key=lambda track: (track.series.dataset.band != leading.band, -track.depth_weights.sum()))
    main, scale = tracks[0], scales[fold.tracks.index(tracks[0])]

    solution = solve_ephemeris(fold, scale.shape)
    transits = _transits(fold, tracks, scale, solution.number)
    transits["points"], points, datasets = _points(fold, tracks)
    transits = transits.compress(fold.usable)
    secondary, template = _secondary(fold, scans), fold.template
    dual, product = (
        sum(template @ part for part in parts) for parts in list(zip(leading, *others, strict=True))[:0:-1]
    )
    snr = float(product / np.sqrt(dual @ template))
    scatter = vetting.depth_scatter(fold, scale.null)
    filtering = earlier_filtering(fold)
    same_band = [track for track in tracks if track.series.dataset.band == leading.band]
    flags = {
        "ttv": solution.varies,
        "odd_even": vetting.odd_differs_from_even(transits),
        "secondary": secondary.significant,
        "depth_varies": scatter > 0 or vetting.depth_varies(same_band, scale.null),
        "not_detected": snr < vetting.DETECTED,
        "few_transits": fold.used.sum() < vetting.ENOUGH_TRANSITS,
        "long_duration": stated.duration > LONGEST_DURATION * stated.period,
        "odd_shape": vetting.is_mostly_phase_curve(fold, main) or vetting.misfits(fold, main),
        "wrong_period": fold.guess.multiple > 1,
        "filtered": bool(filtering),
        "unsettled": fold.converging and snr >= vetting.DETECTED,
    }
    single = np.isnan(stated.period)
    return TransitCurve(
        name=stated.name,
        period=np.nan if single else solution.period,
        epoch=solution.epoch,
        duration=fold.duration,
        exposure=datasets[0].exposure,
        snr=snr,
        noise=datasets[0].noise,
        n_dropped=_dropped(fold),
        secondary_phase=secondary.phase,
        secondary_depth=secondary.depth,
        flags=tuple(name for name, raised in flags.items() if raised),
        score=leading.score,
        information=leading.information,
        template=template * max(snr, 0.1) / np.sqrt(dual @ template),
        transits=transits,
        points=points,
        band=leading.band,
        other_bands=tuple(others),
        datasets=datasets,
        depth_disagreement=hypot(
            product_error, disagreement(fold, same_band, [scales[fold.tracks.index(t)] for t in same_band])
        ),
        period_err=solution.period_err,
        epoch_err=solution.epoch_err,
        ttv_amplitude=solution.ttv_amplitude,
        ttv_significance=solution.ttv_significance,
        notes=(
            *(filtering or erratic_depths(fold, scatter)),
            *(departures(fold, solution) if snr >= vetting.DETECTED else ()),
        ),
    )
