"""Time exofemba and its peers on the same files, in one run. Needs a POSIX system and the extra [peers].

The inputs are made by injecting planets into copies of real files, in TMPDIR, and are removed after each row.

    kepler   Kepler stars from files to table; needs long-cadence files, and 7 MB of disk for each of --stars
    start    one planet from a cold start, and the first run after installing; needs the same
    tess     one star's TESS sectors; needs a 2-minute SPOC file
    short    one star's months of short cadence; needs a short-cadence Kepler file
    stored   TOIs from stored curves, with the report; needs a 2-minute SPOC file
    outputs  each kind of output for those TOIs, and shrinking many curves
"""

import argparse
import resource
import tempfile
from pathlib import Path

from benchmarks import from_curves, from_files
from benchmarks.setting import Setting
from threadpoolctl import threadpool_limits

from exofemba import ExofembaError, InputError
from exofemba.archive.catalogs.planets import load_catalog
from exofemba.archive.library import Library

OPEN_FILES = 256
"""As low as any system's default, so that a run which hoards them fails here."""
ROWS = {
    row.__name__: row
    for row in (
        *(from_files.kepler, from_files.start, from_files.tess, from_files.short),
        *(from_curves.stored, from_curves.outputs),
    )
}
SIZES = {
    "stars": (200, 99_999, "Kepler stars"),
    "sectors": (38, 999, "sectors of the TESS star"),
    "months": (48, 999, "months of short cadence"),
    "tois": (8000, 99_999, "stored TOIs"),
    "curves": (40_000, 1_000_000, "curves to shrink at once"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--data", action="append", required=True, help="a folder of real files; may be repeated"
    )
    parser.add_argument("--catalog", action="append", required=True, help="their planets; may be repeated")
    parser.add_argument("--only", action="append", choices=ROWS, help="a row; may be repeated")
    for name, (default, _, what) in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"how many {what} ({default:,})")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sizes = {name: getattr(args, name) for name in SIZES}
    for name, (_, most, _) in SIZES.items():
        if not 1 <= sizes[name] <= most:
            parser.error(f"--{name} must be from 1 to {most:,}")
    if args.seed < 0:
        parser.error("--seed must not be negative")
    try:
        library, catalog = Library(args.data, offline=True), load_catalog(args.catalog, offline=True)
    except ExofembaError as error:
        parser.error(str(error))

    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    for name in args.only or ROWS:
        with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
            try:
                ROWS[name](Setting(library, catalog, Path(work), args.seed, **sizes))
            except InputError as error:
                print(f"The row {name} was left out: {error}")


if __name__ == "__main__":
    main()
