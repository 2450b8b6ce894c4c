"""Pictures of results: `exofemba.report.plots` for matplotlib, and `Result.report` for a browser."""
