"""Your own light curves: `transit_curve` measures a planet, and `shrink` makes a `Result` of any number."""

from exofemba.notebook.measuring import MeasuredTransit, transit_curve
from exofemba.notebook.shrinking import shrink

__all__ = ["MeasuredTransit", "shrink", "transit_curve"]
