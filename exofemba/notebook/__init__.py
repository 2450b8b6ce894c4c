"""Light curves of your own: `transit_curve` measures one planet, and `shrink` turns any number into a `Result`."""

from exofemba.notebook.measuring import MeasuredTransit, transit_curve
from exofemba.notebook.shrinking import shrink

__all__ = ["MeasuredTransit", "shrink", "transit_curve"]
