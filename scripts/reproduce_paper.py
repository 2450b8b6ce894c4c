"""Rerun the simulations of the FEmBa paper and the single-index rates, and print them as Markdown."""

import argparse
import json
from pathlib import Path

from exofemba.atomic import replacing
from exofemba.validation.paper_tables import (
    EXPERIMENTS,
    experiment_table,
    markdown,
    regret_summary,
    run_experiment,
)
from exofemba.validation.single_index_rates import rate_experiment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="2 data sets a setting instead of 50")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write every figure, with standard errors"
    )
    args = parser.parse_args()
    if args.seed < 0:
        parser.error("--seed must not be negative")
    if args.json and (args.json.is_dir() or not args.json.parent.is_dir()):
        parser.error(f"--json must name a file in an existing folder; got {args.json}")

    print("Cells are regret / relative risk / score error, each times 1000.\n")
    rows = []
    for experiment in EXPERIMENTS:
        found = run_experiment(experiment, datasets=2 if args.quick else 50, seed=args.seed)
        print(markdown(experiment.title, experiment_table(found)), flush=True)
        rows += found
    print(markdown("Regret over the 15 settings of equation 27", regret_summary(rows)), flush=True)
    rates = rate_experiment(repeats=1 if args.quick else 10, rng=args.seed)
    print(markdown("Single-index estimators", rates))
    if args.json:
        with replacing(args.json) as scratch:
            scratch.write_text(json.dumps({"version": 1, "femba": rows, "single_index": rates}, indent=1))


if __name__ == "__main__":
    main()
