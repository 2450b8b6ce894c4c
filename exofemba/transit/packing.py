"""Curves as a few plain arrays, for files that are read back without pickle."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from exofemba.transit import basis
from exofemba.transit.curve import POINTS, TRANSITS, TransitCurve

_ARRAYS = ("score", "template", "information", "transits", "points")
_SCALARS = tuple(field.name for field in fields(TransitCurve) if field.name not in _ARRAYS)


def pack(curves: Sequence[TransitCurve], header: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Arrays for `numpy.savez`. `header` is any JSON that should travel with them."""
    described = [{name: getattr(c, name) for name in _SCALARS} | {"length": len(c.transits)} for c in curves]
    fits = [np.vstack([c.score, c.template, c.information]) for c in curves]
    return {
        "header": np.frombuffer(json.dumps({**header, "curves": described}).encode(), np.uint8),
        "fits": np.reshape(fits, (len(curves), basis.SIZE + 2, basis.SIZE)),
        "transits": np.concatenate([np.empty(0, TRANSITS), *(c.transits for c in curves)]),
        "points": np.concatenate([np.empty(0, POINTS), *(c.points for c in curves)]),
    }


def read_header(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return json.loads(arrays["header"].tobytes())


def unpack(arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> list[TransitCurve]:
    transits, points, curves = arrays["transits"], arrays["points"], []
    for described, fit in zip(header["curves"], arrays["fits"], strict=True):
        own, transits = np.split(transits, [described["length"]])
        own_points, points = np.split(points, [own["points"].sum()])
        scalars: dict[str, Any] = {name: described[name] for name in _SCALARS}
        scalars["flags"] = tuple(scalars["flags"])
        curves.append(
            TransitCurve(
                **scalars, score=fit[0], template=fit[1], information=fit[2:], transits=own, points=own_points
            )
        )
    return curves
