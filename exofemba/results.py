"""The outcome of a run: its table, and each KOI's curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import MaskedColumn, QTable, Row

from exofemba.columns import COLUMNS
from exofemba.transit.basis import Array
from exofemba.transit.curve import TransitCurve

PPM = u.def_unit("ppm", 1e-6 * u.dimensionless_unscaled)


def build_table(values: Mapping[str, Any], meta: Mapping[str, Any]) -> QTable:
    """The result table from a sequence for each column. NaN, empty text and absent columns are masked."""
    columns, n = [], len(values["koi"])
    for name, (kind, unit, description) in COLUMNS.items():
        data = np.asarray(values.get(name, np.full(n, np.nan)), dtype=str if kind is str else float)
        mask = (data == "") & (name != "flags") if kind is str else ~np.isfinite(data)
        data = np.where(mask, 0, data).astype(np.int64) if kind is int else data
        columns.append(
            MaskedColumn(data, name, mask=mask, unit=PPM if unit == "ppm" else unit, description=description)
        )
    return QTable(columns, meta=dict(meta))


def plain_columns(table: QTable) -> dict[str, np.ndarray]:
    """Each column as a bare array: text with "" where it is masked, numbers as floats with NaN."""
    plain = {}
    for name, column in table.columns.items():
        data = np.array(
            getattr(column, "unmasked", column), dtype=str if column.dtype.kind in "US" else float
        )
        data[np.asarray(getattr(column, "mask", False))] = "" if data.dtype.kind == "U" else np.nan
        plain[name] = data
    return plain


@dataclass(frozen=True, eq=False)
class KoiResult:
    """One KOI's row, measured curve and shrunk curve."""

    row: Row
    curve: TransitCurve | None
    coefficients: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class Result:
    """A table with a row for each KOI, and in the same order its measured curve and its shrunk one."""

    table: QTable
    curves: Sequence[TransitCurve | None]
    coefficients: Array
    covariance: Array
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.table)
