"""A dataset's residual under its noise model: an autoregression, with a level and a weight for each stretch.

Fitting under this model is what removes the star's variability. No baseline is drawn, so none can bite into a transit.
"""

from functools import cached_property

import numpy as np

from exofemba.records import SIGMA_PER_MAD
from exofemba.transit import autoregression as ar
from exofemba.transit.amplitudes import Regressors
from exofemba.transit.autoregression import Singles
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import median, ranges, sample
from exofemba.transit.covariance import Covariance
from exofemba.transit.series import Series
from exofemba.transit.spectrum import NOISE_FLOOR

TYPICAL_WORTH = 50
"""Cadences: what the other stretches' scatter counts for in the weight of one."""
WHITE_QUANTILE = 0.8
"""The white level is read off the noise's spectrum where this share of the frequencies have more power."""


class Noise:
    """A residual light curve, kept up to date as models and outliers come and go.

    Attributes
    ----------
    residual
        The flux less the transit models, the regressors and each stretch's mean.
    keep, missing
        The cadences in use, and the rows of the others, which are integrated out.
    trust
        For each cadence, its weight over its stretch's: 0 if it is not in use, and under 1 if it is noisy.
    filled
        The residual, with its conditional mean at those others.
    product
        The inverse covariance times the residual, but for each stretch's `weight`.
    weight
        For each stretch, one over the variance of its innovations.
    departure, detail_weight
        For binned data, the residual within the bins, and for each stretch one over its variance.
    """

    def __init__(self, series: Series, residual: Array, taps: Array, keep: Mask) -> None:
        self.series, self.residual = series, residual
        self.noisy, self.noisiness = series.noisy, series.noisiness
        self.weight = self.detail_weight = np.ones(len(series.segment))
        self.departure = series.detail.departure.copy() if series.detail else np.empty(0)
        self.regressors: Regressors | None = None
        self.optimism = 0.0
        self.refilter(taps, keep)

    def refilter(self, taps: Array, keep: Mask) -> None:
        self.covariance = Covariance(self.series, taps)
        vars(self).pop("white_gain", None)
        self.filled, self.product = self.residual.copy(), self.covariance.multiply(self.residual)
        self._loosen(keep, np.empty(0, np.int64))

    def use(self, keep: Mask) -> None:
        """Change the cadences in use, and take up any change in `noisy`."""
        self._loosen(keep, self.covariance.loose)

    def _loosen(self, keep: Mask, before: Indices) -> None:
        self.keep, covariance = keep, self.covariance
        covariance.loosen(keep, self.noisy, self.noisiness)
        covariance.refill(before, self.residual, self.filled, self.product)
        self.trust = keep.astype(np.float32)
        self.trust[self.noisy] /= self.noisiness
        self.missing = covariance.loose[~keep[covariance.loose]]
        self.counts = self.series.count_without(self.missing)
        self._unlevelled = np.zeros(len(self.counts))
        self.reweigh(self.weight)

    def reweigh(self, weight: Array) -> None:
        self.weight = weight
        if self.regressors:
            self.regressors.prepare(self.covariance, weight)
            self.regressors.refit(self.residual, self.filled, self.product)

    @property
    def log_weight(self) -> float:
        """The mean log of the weights, by which a fit can tell that they have changed."""
        return float(np.log(self.weight * self.detail_weight).sum()) / (2 * len(self.weight))

    def _settle(self) -> None:
        self.covariance.fill(self.residual, self.filled, self.product)
        if self.regressors:
            self.regressors.refit(self.residual, self.filled, self.product)

    def regress(self, columns: Array | Singles, prior_scatter: Array) -> slice:
        """Fit these functions of time too, from now on, and return their place among the regressors."""
        old = self.regressors or Regressors(
            np.ones((int(self.series.long), len(self.keep))), np.ones(int(self.series.long))
        )
        self.regressors = Regressors(
            np.vstack([old.columns, columns]), np.append(old.prior**-0.5, prior_scatter)
        )
        self.regressors.amplitudes[: len(old.amplitudes)] = old.amplitudes
        self.reweigh(self.weight)
        return slice(len(old.amplitudes), len(self.regressors.amplitudes))

    def _power_gain(self, frequencies: Array) -> Array:
        """Of the whitening filter, at so many cycles a day."""
        turn = np.exp(2j * np.pi * self.series.cadence * frequencies)
        return np.abs(np.vander(turn, len(self.covariance.taps), increasing=True) @ self.covariance.taps) ** 2

    def subtract_fit(self, waves: Singles, frequencies: Array) -> None:
        """Fit sinusoids of these `frequencies`, and take them out for good.

        They are nearly orthogonal under inv(C), each with a norm that goes as the filter's power gain at its
        frequency. That gives the shape of their sum, whose amplitude is then fitted exactly.
        """
        weight, gain = self.series.spread(self.weight), self._power_gain(frequencies)
        amplitudes = waves @ (self.product * weight).astype(np.float32) / gain
        curve = ((amplitudes / np.abs(amplitudes).max()).astype(np.float32) @ waves).astype(float)
        filled, product = self.covariance.solve(curve)
        weight *= curve
        step = weight @ self.product / (weight @ product)
        self.residual -= step * curve
        self.filled -= step * filled
        self.product -= step * product
        self.relevel()

    def gain_from(self, columns: Array) -> float:
        """By how much fitting these functions of time would lower chi-squared."""
        trial = Regressors(columns, np.ones(len(columns)))
        trial.prepare(self.covariance, self.weight)
        pull = trial.weighted @ self.residual
        return float(pull @ trial.covariance @ pull)

    def change(self, rows: Indices, amounts: Array) -> None:
        """Add `amounts` to the residual at `rows`, which are distinct."""
        self.residual[rows] += amounts
        self._unlevelled += np.bincount(
            self.series.stretch[rows], amounts * self.keep[rows], len(self.counts)
        )
        self.covariance.add(rows, amounts, self.filled, self.product)
        self._settle()

    def relevel(self) -> None:
        sums = np.cumsum(self.covariance.taps)
        ar.relevel(sums, self.series.bounds, self.keep, self.residual, self.filled, self.product)
        self._unlevelled[:] = 0
        self._settle()

    def weighted(self, rows: Indices) -> Array:
        """The inverse covariance times the residual, at `rows`."""
        return self.product[rows] * self.weight[self.series.stretch[rows]]

    def _level_gain(self) -> float:
        """Q times a constant, over that constant. It is 0 where the stretches' levels are free without our help.

        A level matters only on a star with no slow variability. A constant among the regressors stands in for it.
        """
        return float(self.covariance.taps.sum()) ** 2 * (self.series.long and not self.regressors)

    def _level_weights(self) -> Array:
        return self._level_gain() * self.weight / np.maximum(self.counts, 1)

    def levelled(self, rows: Indices) -> Array:
        """As `weighted`, with each stretch's level integrated out."""
        return self.weighted(rows) - (self._level_weights() * self._unlevelled)[self.series.stretch[rows]]

    def weigh(self, rows: Indices, columns: Array, *, regressed: bool = True) -> Array:
        """The inverse covariance times `columns`, which are zero outside `rows`, at those rows.

        Each stretch's level is integrated out, and if `regressed` so are the regressors.
        """
        pulled = self.covariance.solve_columns(rows, columns, self.weight)
        if self._level_gain() * len(rows) > 1e-3 * len(self.keep):
            stretch, share = self.series.stretch[rows], self._level_weights()
            starts = np.flatnonzero(np.diff(stretch, prepend=-1))
            levels = np.add.reduceat(columns, starts) * share[stretch[starts], None]
            pulled -= np.repeat(levels, np.diff(starts, append=len(rows)), axis=0)
        if self.regressors and regressed:
            weighted = self.regressors.weighted.take(rows, axis=1)
            pulled -= weighted.T @ (self.regressors.covariance @ (weighted @ columns))
        return pulled

    def within(self, rows: Indices) -> tuple[Indices, Array, Array]:
        """The points within these bins, their departures less the slope of the variability, and their weights."""
        series, detail = self.series, self.series.detail
        assert detail is not None
        count, stretch = detail.count[rows], series.stretch[rows]
        sides = np.clip(rows + np.array([[-1], [1]]), series.bounds[stretch], series.bounds[stretch + 1] - 1)
        level = self.filled[sides]
        if self.regressors:
            level += np.tensordot(self.regressors.amplitudes, self.regressors.columns[:, sides], 1)
        slope = (level[1] - level[0]) / (np.maximum(sides[1] - sides[0], 1) * series.cadence)
        points = ranges(detail.first[rows], count)
        lag = detail.time[points] - np.repeat(series.time[rows], count)
        weight = self.detail_weight[stretch] * self.trust[rows]
        return points, self.departure[points] - lag * np.repeat(slope, count), np.repeat(weight, count)

    def variance_factors(self) -> Array:
        """For each cadence, its white variance over its stretch's."""
        factor = np.ones(len(self.keep))
        factor[self.noisy] = self.noisiness
        return factor

    def robust_scale(self) -> float:
        """The scatter over what the weights predict, by the median, which transits and flares do not move."""
        product, stretch, trust = (sample(a, 3000) for a in (self.product, self.series.stretch, self.trust))
        if not (firm := trust == 1).any():
            product, stretch, firm = self.product, self.series.stretch, self.keep
        z = (np.abs(product) * np.sqrt(self.weight / self.covariance.diagonal)[stretch])[firm]
        return SIGMA_PER_MAD * median(z)

    def calibrate(self, fitted: float = 0.0) -> None:
        """Set each stretch's weight from its own scatter, leaning on the others' where it is short.

        `fitted` is the number of parameters that the transit models have taken from the residual.
        """
        series = self.series
        squares = np.maximum(series.sums(self.residual * self.product), 0)
        if series.long:
            counts = self.counts * 1.0
            typical = median(np.repeat(squares / np.maximum(counts, 1), self.counts // 64 + 1))
        else:
            counts = np.maximum(self.counts - 2.0, 0)  # a level and a slope are free
            counts *= max(counts.sum() - fitted, 1) / max(counts.sum(), 1)
            typical = squares.sum() / max(counts.sum(), 1)
        variance = (squares + TYPICAL_WORTH * typical) / (counts + TYPICAL_WORTH)
        if series.detail:
            variance = np.maximum(variance, self._calibrate_detail() * (not series.long))
        elif not series.long:
            variance *= 1 + 4 / max(counts.sum(), 1)  # as Student's t widens an interval of two sigma
        self.reweigh(1 / np.maximum(variance, NOISE_FLOOR**2))

    def _calibrate_detail(self) -> Array:
        """Set the weights within the bins, and return the least variance that they allow the bins' means."""
        series, detail = self.series, self.series.detail
        assert detail is not None
        squares = series.sums(np.add.reduceat(self.departure**2, detail.first) * self.trust)
        counts = series.sums((detail.count - 1.0) * self.keep)
        typical = squares.sum() / max(counts.sum(), 1)
        variance = np.maximum((squares + TYPICAL_WORTH * typical) / (counts + TYPICAL_WORTH), NOISE_FLOOR**2)
        self.detail_weight = 1 / variance
        return variance / median(detail.count[self.keep]) * self.white_gain

    @cached_property
    def white_gain(self) -> float:
        """The innovations' variance over that of the white part of the noise."""
        gain = np.abs(np.fft.rfft(self.covariance.taps, 256)) ** 2
        return float(np.sort(gain)[int(WHITE_QUANTILE * len(gain))])

    def white_part(self, rows: Indices) -> Array:
        """What is left of the residual at `rows` once the correlated noise is taken out."""
        return self.product[rows] / self.white_gain
