"""One star's arrays to each planet's curve and noise covariance, and from curves to depths and radius ratios.

`measure.measure_star` is the way in, `curve.TransitCurve` what it gives, and `prior.fit_transits` shrinks such
curves. Times are in days and fluxes are relative. A transit curve is the flux *lost*, so it is positive.
"""
