"""Regret and CPU time of FEmBa's default method beside pyGMMis, and how they scale."""

import argparse
from importlib.util import find_spec

from exofemba.validation.paper_benchmark import compare, scaling
from exofemba.validation.paper_tables import markdown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.seed < 0:
        parser.error("--seed must not be negative")
    if not find_spec("pygmmis"):
        parser.error("pyGMMis is needed: pip install 'exofemba[peers]'")
    print(markdown("Beside pyGMMis", compare(seed=args.seed)), flush=True)
    print(markdown("Scaling", scaling(seed=args.seed)))


if __name__ == "__main__":
    main()
