"""The outcome of a run: its table, and each KOI's curves."""

from collections.abc import Sequence
from dataclasses import dataclass

from astropy.table import QTable, Row

from exofemba.destinations import FilePath
from exofemba.table import PPM, build_table, plain_columns
from exofemba.transit.basis import Array
from exofemba.transit.curve import TransitCurve

__all__ = ["PPM", "KoiResult", "Result", "build_table", "plain_columns"]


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

    def write(self, path: FilePath, *, overwrite: bool = False) -> None:
        from exofemba.formats import write_table

        write_table(self.table, self.notes, path, overwrite=overwrite)
