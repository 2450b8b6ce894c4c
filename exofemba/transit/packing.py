"""Curves as a few plain arrays, for files that are read back without pickle."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields

from exofemba.inputs.time_zeros import ZEROS
from exofemba.missions import DEFAULT
from exofemba.transit import basis
from exofemba.transit.curve import POINTS, TRANSITS, BandFit, DatasetSummary, TransitCurve

_ARRAYS = ("score", "template", "information", "other_bands", "transits", "points")
_SCALARS = tuple(field.name for field in fields(TransitCurve) if field.name not in _ARRAYS)


def _joined(parts: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """As bytes, since numpy is slow to join records field by field."""
    raw = (np.ascontiguousarray(part, dtype).view(np.uint8) for part in parts)
    return np.concatenate([np.empty(0, np.uint8), *raw]).view(dtype)


def pack(curves: Sequence[TransitCurve], header: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Arrays for `numpy.savez`. `header` is any JSON that should travel with them."""
    described = [
        {name: getattr(curve, name) for name in _SCALARS}
        | {"length": len(curve.transits), "other_bands": [fit.band for fit in curve.other_bands]}
        for curve in curves
    ]
    fits = [
        np.vstack([fit.score, curve.template, fit.information]) for curve in curves for fit in curve.bands
    ]
    return {
        "header": np.frombuffer(json.dumps({**header, "curves": described}).encode(), np.uint8),
        "fits": np.reshape(fits, (len(fits), basis.SIZE + 2, basis.SIZE)),
        "transits": _joined([curve.transits for curve in curves], TRANSITS),
        "points": _joined([curve.points for curve in curves], POINTS),
    }


def read_header(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return json.loads(arrays["header"].tobytes())


def _from_version_1(described: Mapping[str, Any]) -> dict[str, Any]:
    """Version 1 held one dataset, whose band it told by the time format, and no errors of the ephemeris."""
    time_format = described["time_format"].partition(" ")[0]
    band = DEFAULT.band if time_format == DEFAULT.time_format else ""
    return {
        **described,
        "time_zero": ZEROS.get(time_format, np.nan),
        "band": band,
        "other_bands": [],
        "datasets": [(band, "", described["exposure"], described["noise"])],
    }


def _ephemeris_errors(transits: np.ndarray) -> dict[str, float]:
    """Of a straight line through the transits' times, at transit 0."""
    number, weight = transits["number"], transits["time_err"].astype(float) ** -2
    middle = weight @ number / weight.sum()
    slope_variance = 1 / (weight @ (number - middle) ** 2) if len(number) > 1 else np.nan
    epoch_variance = 1 / weight.sum() + np.nan_to_num(slope_variance) * middle**2
    return {"period_err": float(slope_variance**0.5), "epoch_err": float(epoch_variance**0.5)}


def unpack(arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> list[TransitCurve]:
    """The curves that `pack` wrote, in this release or an earlier one."""
    transits, points, fits, curves = (
        arrays["transits"].view(TRANSITS),
        arrays["points"],
        iter(arrays["fits"]),
        [],
    )
    if points.dtype != POINTS:
        points = require_fields(points, POINTS)
    for stored in header["curves"]:
        described = stored if "band" in stored else _from_version_1(stored)
        own, transits = transits[: described["length"]], transits[described["length"] :]
        count = own["points"].sum()
        own_points, points, fit = points[:count], points[count:], next(fits)
        others = [(band, next(fits)) for band in described["other_bands"]]
        values: dict[str, Any] = {name: described[name] for name in _SCALARS if name in described} | {
            "flags": tuple(described["flags"]),
            "notes": tuple(described.get("notes", ())),
            "datasets": tuple(DatasetSummary(*summary) for summary in described["datasets"]),
            "other_bands": tuple(BandFit(band, other[0], other[2:]) for band, other in others),
        }
        if described is not stored:
            values |= _ephemeris_errors(own[own["used"]])
        curves.append(
            TransitCurve(
                **values, score=fit[0], template=fit[1], information=fit[2:], transits=own, points=own_points
            )
        )
    return curves
