"""Which properties of the star, the orbit and the data a result depends on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from exofemba.errors import InputError
from exofemba.femba.checks import Array, Seed

from .single_index_fit import dependence_p_value, estimate_scores, fill_gaps, normal_scores, stable_direction

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COVARIATES = (
    *("stellar_radius", "stellar_density", "teff", "kepmag"),
    *("period", "duration", "impact", "insolation"),
    *("n_transits", "noise", "snr"),
)
SIGNIFICANCE = 0.01

_RATIOS = {"catalog": ("radius", "catalog_radius"), "catalog_depth": ("depth", "catalog_depth")}
# The signal-to-noise is the measured depth over its error, and the star's radius is a factor of the planet's.
_SIZES = ("depth", "depth_raw", "radius_ratio", "radius_ratio_flat")
_RADII = ("radius", "radius_lo", "radius_hi", "radius_sqrt", "radius_sqrt_raw", "catalog_radius")
_IDENTIFIERS = ("kepid", "koi", "id", "rowid")
_MOST_COVARIATES = 60
_FEWEST_STARS = 30


@dataclass(frozen=True, eq=False)
class Explanation:
    """How a quantity depends on one weighted sum of covariates, the index.

    Attributes
    ----------
    name : str
        What was explained.
    verdict : {"dependence", "no dependence", "too few"}
    covariates : tuple of str
    direction : ndarray, shape (d,)
        Weights of unit length on the covariates' normal scores; the quantity rises with the index. All
        zero unless a dependence was found.
    stability : ndarray, shape (d,)
        Share of bootstrap resamples that select each covariate with the same sign.
    p_value : float
        Of the test for any dependence; NaN if there were too few KOIs for it.
    index, quantity : ndarray, shape (n,)
        For each row that has the quantity.
    dropped : dict
        Why each unusable covariate was left out.
    """

    name: str
    verdict: Literal["dependence", "no dependence", "too few"]
    covariates: tuple[str, ...]
    direction: Array
    stability: Array
    p_value: float
    index: Array = field(repr=False)
    quantity: Array = field(repr=False)
    dropped: dict[str, str]

    @property
    def drivers(self) -> list[str]:
        """The covariates with any weight, heaviest first."""
        return [self.covariates[i] for i in np.argsort(-np.abs(self.direction)) if self.direction[i]]

    @property
    def summary(self) -> str:
        """The verdict in one sentence."""
        count, size = len(self.quantity), len(self.covariates)
        if self.verdict == "too few":
            return f"Too few KOIs to explain {self.name}: {count} have it, and {_fewest(size)} are needed."
        found = "No dependence found" if self.verdict == "no dependence" else "Dependence found"
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return f"{found} for {self.name} ({count} KOIs, {size} covariates, {chance})."

    def __str__(self) -> str:
        lines = [self.summary]
        if self.drivers:
            width = max(map(len, [*self.drivers, "covariate"]))
            lines += ["", f"  {'covariate':{width}}  weight  stability"]
            for name in self.drivers:
                i = self.covariates.index(name)
                lines.append(f"  {name:{width}}  {self.direction[i]:+6.2f}  {self.stability[i]:9.0%}")
            if rest := [name for name in self.covariates if name not in self.drivers]:
                lines += ["", f"No weight: {', '.join(rest)}"]
        if self.dropped:
            lines.append("Left out: " + ", ".join(f"{name} ({why})" for name, why in self.dropped.items()))
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the per-KOI arrays, in types that JSON holds."""
        return {
            "quantity": self.name,
            "verdict": self.verdict,
            "summary": self.summary,
            "n": len(self.quantity),
            "p_value": None if np.isnan(self.p_value) else self.p_value,
            "direction": dict(zip(self.covariates, self.direction.tolist(), strict=True)),
            "stability": dict(zip(self.covariates, self.stability.tolist(), strict=True)),
            "dropped": dict(self.dropped),
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the quantity against the index, or its histogram if there is no index."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        ax.set_title(self.summary, fontsize="medium", wrap=True)
        if len(self.quantity) == 0:
            return ax
        low, high = np.quantile(self.quantity, [0.02, 0.98])
        shown = np.clip(self.quantity, low - (high - low) / 4, high + (high - low) / 4)
        if not self.drivers:
            ax.hist(shown, bins=30, color="0.6")
            ax.set(xlabel=self.name, ylabel="KOIs")
            return ax
        inside = shown == self.quantity
        ax.plot(self.index[inside], shown[inside], ".", color="0.55", markersize=3, label="KOIs")
        if not inside.all():
            ax.plot(
                self.index[~inside], shown[~inside], "x", color="0.3", markersize=4, label="off the scale"
            )
        bins = np.array_split(np.argsort(self.index), np.clip(len(shown) // 15, 2, 20))
        ax.plot(*([np.median(v[rows]) for rows in bins] for v in (self.index, shown)), "o-", label="median")
        terms = [f"{self.direction[self.covariates.index(name)]:+.2f} {name}" for name in self.drivers]
        ax.set(xlabel=f"index: {' '.join(terms[:3])}{' ...' * (len(terms) > 3)}", ylabel=self.name)
        ax.legend()
        return ax


def _fewest(covariates: int) -> int:
    return max(30, 3 * covariates + 10)


def _is_numeric(table: Table, name: str) -> bool:
    column = table[name]
    return hasattr(column, "dtype") and column.dtype.kind in "biuf" and column.ndim == 1


def _column(table: Table, name: str) -> Array:
    """A column as floats, with NaN for what is masked or infinite."""
    if name not in table.colnames:
        known = ", ".join(other for other in table.colnames if _is_numeric(table, other))
        raise InputError(f"the table has no column {name!r}; its numeric columns are: {known or 'none'}")
    if not _is_numeric(table, name):
        raise InputError(f"column {name!r} does not hold one number per row")
    values = np.array(getattr(table[name], "unmasked", table[name]), dtype=float)
    return np.where(np.isfinite(values) & ~np.asarray(getattr(table[name], "mask", False)), values, np.nan)


def _quantity(table: Table, quantity: str) -> tuple[str, Array]:
    if quantity not in _RATIOS:
        return quantity, _column(table, quantity)
    ours, theirs = (_column(table, name) for name in _RATIOS[quantity])
    usable = (ours > 0) & (theirs > 0)
    ratio = np.divide(ours, theirs, out=np.full(len(table), np.nan), where=usable)
    return "log({} / {})".format(*_RATIOS[quantity]), np.log(ratio)


def _default_covariates(table: Table, quantity: str) -> list[str]:
    restating = {quantity, *_RATIOS.get(quantity, ())}
    if quantity in _SIZES + _RADII:
        restating |= {"snr", "stellar_radius"} if quantity in _RADII else {"snr"}
    names = [name for name in COVARIATES if name in table.colnames]
    if len(names) < 4:
        stems = tuple(f"{name}_" for name in restating)
        names = [name for name in table.colnames if name not in _IDENTIFIERS and not name.startswith(stems)]
    return [name for name in names if name not in restating and _is_numeric(table, name)]


def _usable(columns: dict[str, Array], avoid: Array | None) -> tuple[dict[str, Array], dict[str, str]]:
    """Normal scores of the columns that add information and do not restate `avoid`; why the others do not."""
    dropped = {}
    for name, values in columns.items():
        present = values[np.isfinite(values)]
        if 2 * len(present) < len(values):
            dropped[name] = "mostly missing"
        elif len(present) - np.unique(present, return_counts=True)[1].max() < 5:
            dropped[name] = "constant or nearly so"
    names = [name for name in columns if name not in dropped]
    kept: dict[str, Array] = {}
    if names:
        filled = fill_gaps(np.column_stack([normal_scores(columns[name]) for name in names]))
        for name, values in zip(names, filled.T, strict=True):
            others = np.column_stack([np.ones(len(values)), *kept.values()])
            weights = np.linalg.lstsq(others, values)[0]
            if kept and np.var(values - others @ weights) < 0.005:
                sources = [
                    other for other, weight in zip(kept, weights[1:], strict=True) if abs(weight) > 0.1
                ]
                dropped[name] = f"follows from {' and '.join(sources) or 'the others'}"
            elif avoid is not None and abs(values @ avoid) > 0.999 * len(avoid):
                dropped[name] = "restates the quantity"
            else:
                kept[name] = values
    return kept, dropped


def _groups(table: Table, rows: NDArray[np.bool]) -> NDArray[np.intp]:
    """The KOIs of one star share its errors, so stars are resampled whole where there are enough."""
    if "kepid" in table.colnames and _is_numeric(table, "kepid"):
        stars, groups = np.unique(_column(table, "kepid")[rows], return_inverse=True, equal_nan=False)
        if len(stars) >= _FEWEST_STARS:
            return groups
    return np.arange(rows.sum())


def explain(
    table: Table, quantity: str = "correction", covariates: Sequence[str] | None = None, *, rng: Seed = 0
) -> Explanation:
    """Find the weighted sum of covariates that a quantity follows, by whatever rising link.

    Parameters
    ----------
    table : astropy Table
        Results, or any other table.
    quantity : str
        A column; or "catalog" for log(radius / catalog_radius), or "catalog_depth" for the same of the depth.
    covariates : sequence of str, optional
        Columns to try. The default is the properties of star, orbit and data in `COVARIATES`; in a table
        that lacks them, every numeric column that does not restate the quantity.
    rng : int or Generator
    """
    table = table if isinstance(table, Table) else Table(table)
    label, values = _quantity(table, quantity)
    if covariates is None:
        names = _default_covariates(table, quantity)
    else:
        names = list(dict.fromkeys([covariates] if isinstance(covariates, str) else covariates))
    if quantity in names and quantity not in _RATIOS:
        raise InputError(f"{quantity!r} is the quantity to explain, so it cannot also be a covariate")
    if not 0 < len(names) <= _MOST_COVARIATES:
        raise InputError(
            f"explain takes 1 to {_MOST_COVARIATES} numeric covariates; got {len(names)}: name them"
        )
    rows = np.isfinite(values)
    values, columns = values[rows], {name: _column(table, name)[rows] for name in names}
    dropped: dict[str, str] = {}

    def nothing(verdict: Literal["no dependence", "too few"], p_value: float) -> Explanation:
        zeros = np.zeros(len(columns))
        return Explanation(label, verdict, tuple(columns), zeros, zeros, p_value, 0 * values, values, dropped)

    if len(values) < _fewest(0):
        return nothing("too few", np.nan)
    if values.min() == values.max():
        return nothing("no dependence", 1.0)
    y = normal_scores(values)
    with threadpool_limits(1, "blas"):
        columns, dropped = _usable(columns, y if covariates is None and len(names) > 1 else None)
        if len(values) < _fewest(len(columns)):
            return nothing("too few", np.nan)
        if not columns:
            return nothing("no dependence", 1.0)
        rng, x, groups = (
            np.random.default_rng(rng),
            np.column_stack([*columns.values()]),
            _groups(table, rows),
        )
        scores = estimate_scores(x, rng)
        p_value = dependence_p_value(x, scores, y, groups, rng)
        if p_value > SIGNIFICANCE:
            return nothing("no dependence", p_value)
        direction, stability = stable_direction(x, scores, y, groups, rng)
    return Explanation(
        label, "dependence", tuple(columns), direction, stability, p_value, x @ direction, values, dropped
    )
