"""Fitted models as JSON. Loading builds only the classes listed here, and runs nothing from the file."""

import dataclasses
import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .checks import finite

_FORMAT = "exofemba.femba model"
_VERSION = 1
_MODULES = {
    "Blend": "auto",
    "Frame": "sample",
    "GaussianMixture": "mixture",
    "IndependentFit": "independent",
    "KernelDensity": "kernel_score",
    "Marginals": "marginals",
    "MixtureFit": "mixture_fit",
    "ObliqueFit": "oblique",
    "PointwiseScore": "kernel_score",
    "SplineScore": "spline_score",
    "Unshrunk": "posterior",
    "VineScore": "kernel_score",
}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if type(value).__name__ in _MODULES:
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        return {
            "class": type(value).__name__,
            "fields": {name: _encode(getattr(value, name)) for name in names},
        }
    return value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return finite(value["array"], "an array")
    build = getattr(import_module(f".{_MODULES[value['class']]}", __package__), value["class"])
    return build(**{name: _decode(field) for name, field in value["fields"].items()})


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Write `state`, so that the file is either whole or as it was before."""
    path = Path(path)
    encoded = {name: _encode(value) for name, value in state.items()}
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        scratch.write_text(json.dumps({"format": _FORMAT, "version": _VERSION, "state": encoded}))
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read(path: str | os.PathLike[str], names: tuple[str, ...]) -> dict[str, Any]:
    """The named entries of a saved state."""
    try:
        saved = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a saved FEmBa model, or is cut short")
    if saved.get("version") != _VERSION:
        raise ValueError(f"{path} has format version {saved.get('version')}; this release reads {_VERSION}")
    try:
        return {name: _decode(saved["state"][name]) for name in names}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged FEmBa model: {error!r}") from None
