"""From light-curve files to the table, beside the lightkurve recipe."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import mock_archive
from benchmarks.clocks import Usage, cpu, process, show
from benchmarks.setting import Setting
from exofemba.archive.catalogs.planets import load_catalog
from exofemba.archive.library import Library
from exofemba.inference.host import host_of
from exofemba.missions import Mission
from exofemba.missions.kepler import KEPLER
from exofemba.missions.tess import TESS
from exofemba.validation import peers

PEER_STARS = 10
BEST_OF = 3
LIGHTKURVE_SCRIPT = """
import sys, lightkurve as lk
period, epoch, duration = map(float, sys.argv[1:4])
curve = lk.LightCurveCollection([lk.read(path) for path in sys.argv[4:]]).stitch().remove_nans()
flat = curve.flatten(window_length=101, mask=curve.create_transit_mask(period, epoch, 1.5 * duration))
folded = flat.fold(period, epoch_time=epoch)
print(1 - folded[abs(folded.time.value) < duration].bin(time_bin_size=2 * duration / 75).flux.min())
"""
OUR_SCRIPT = """
import sys, exofemba
print(exofemba.radii(sys.argv[1], data=sys.argv[2], catalog=sys.argv[3], offline=True))
"""
LONG, SHORT, TARGETED = "kplr*_llc.fits", "kplr*_slc.fits", "tess*-s_lc.fits"


def in_python(setting: Setting, label: str, data: Sequence[Path], table: Any, hosts: Sequence[str]) -> float:
    """Show the CPU time for a star, after imports, and give the recipe's."""
    catalog, library = load_catalog(table), Library(data, offline=True)
    stars = [(library.on_disk(host), catalog.siblings(host)) for host in hosts]

    def recipe(count: int) -> None:
        for files, planets in stars[:count]:
            peers.lightkurve_depths(peers.read_light_curve(files.paths), planets)

    def batman(count: int) -> None:
        for files, planets in stars[:count]:
            datasets, host = library.read(files).datasets, host_of(catalog.star(files.host))
            for planet in planets:
                peers.batman_fit(datasets, planet, [other for other in planets if other is not planet], host)

    ours, count = partial(setting.radii, hosts, data, table), len(stars)
    measured = (ours().table["status"] == "ok").sum()  # each has a first call that is not counted
    peers.lightkurve_depths(peers.read_light_curve(stars[0][0].paths[:1]), stars[0][1])
    batman(1)
    own = cpu(ours, repeats=5) / count
    theirs, fit = (cpu(partial(peer, count)) / count for peer in (recipe, batman))
    planets = sum(len(planets) for _, planets in stars)
    print(f"{label}: {count} star(s), {measured} of {planets} planet(s) measured")
    show("exofemba.radii, CPU time a star", f"{1e3 * own:,.1f} ms")
    show("the lightkurve recipe", f"{1e3 * theirs:,.0f} ms, {theirs / own:.0f}x ours")
    show("the batman fit, with our reader", f"{1e3 * fit:,.0f} ms, {fit / own:.1f}x ours")
    return theirs


def _kepler_stars(setting: Setting, count: int) -> tuple[Path, Path]:
    """A folder of stars, and their catalogue."""
    whole = setting.real(KEPLER, LONG)
    typical = [(files, known) for files, known in whole if len(known) <= 1] or whole
    data, table = setting.work / "data", setting.work / "koi.csv"
    mock_archive.many_stars(data, KEPLER, typical, count, setting.seed).write(table)
    return data, table


def kepler(setting: Setting) -> None:
    if real := [files for files, known in setting.real(KEPLER, LONG) if known][:PEER_STARS]:
        paths, hosts = [path for files in real for path in files.paths], [files.host for files in real]
        in_python(setting, "Real KOIs, with the catalogue loaded", paths, setting.catalog, hosts)
    data, table = _kepler_stars(setting, setting.stars)
    for count in dict.fromkeys((1, min(setting.stars, 2 * PEER_STARS))):
        numbers = range(1, count + 1)
        folders, hosts = [data / str(number) for number in numbers], [*map(KEPLER.host, numbers)]
        recipe = in_python(
            setting, "Kepler stars with an injected planet", folders, load_catalog(table), hosts
        )

    print(f"The command line, {setting.stars:,} Kepler stars")
    command = partial(setting.command, "--data", data, "--catalog", table)
    caches = {jobs: setting.new_folder() for jobs in (1, 2)}
    for jobs, cache in caches.items():
        used = command("--all", "--jobs", jobs, cache=cache)
        show(f"--jobs {jobs}", f"{used}; {recipe * setting.stars / used.wall:.0f}x the recipe")
    show(
        "the two tables are identical",
        len({(cache / "radii.csv").read_bytes() for cache in caches.values()}) == 1,
    )
    quarter = map(KEPLER.host, range(1, setting.stars // 4 + 2))
    show("a quarter of the stars, --jobs 1", command(*quarter, "--jobs", 1))
    show("again, from the kept curves", command("--all", cache=caches[1]))


def start(setting: Setting) -> None:
    data, table = _kepler_stars(setting, 1)
    planet = load_catalog(table).siblings(KEPLER.host(1))[0]
    ephemeris = planet.period, planet.epoch, planet.duration
    command = partial(setting.command, planet.name, "--data", data, "--catalog", table)
    runs: dict[str, Callable[[], Usage]] = {
        "a lightkurve script": lambda: process("-c", LIGHTKURVE_SCRIPT, *ephemeris, *data.glob(f"*/{LONG}")),
        "exofemba radii": command,
        "a script that calls exofemba.radii": lambda: process(
            "-c", OUR_SCRIPT, planet.name, data, table, EXOFEMBA_CACHE=str(setting.new_folder())
        ),
        "the first run, which compiles": lambda: command(NUMBA_CACHE_DIR=str(setting.new_folder())),
        "exofemba --help": lambda: process("-m", "exofemba", "--help"),
    }
    print(f"One planet from a cold start, the best of {BEST_OF} runs")
    best = {}
    for label, run in runs.items():
        best[label] = used = min(run() for _ in range(BEST_OF))
        show(label, f"{used}; {used.wall / best['a lightkurve script'].wall:.2f} of the lightkurve script")


def long_watch(setting: Setting, mission: Mission, pattern: str, count: int) -> tuple[Path, Path]:
    """A folder with so many files of one star, and its catalogue. The real file is the one least in transit."""
    files, known = min(
        setting.real(mission, pattern, singly=True),
        key=lambda star: sum(planet.duration / planet.period for planet in star[1] if planet.period > 0),
    )
    folder = setting.new_folder()
    mock_archive.long_watch(folder / "data", mission, files, known, count, setting.seed).write(
        folder / "t.csv"
    )
    return folder / "data", folder / "t.csv"


def _one_star(setting: Setting, mission: Mission, pattern: str, most: int, what: str) -> None:
    for count in dict.fromkeys((1, most)):
        data, table = long_watch(setting, mission, pattern, count)
        in_python(setting, f"{count} {what}", [data], table, [mission.host(1)])
        show(
            "exofemba radii, the whole process", setting.command("--all", "--data", data, "--catalog", table)
        )


def tess(setting: Setting) -> None:
    _one_star(setting, TESS, TARGETED, setting.sectors, "TESS sector(s) at 2 minutes")


def short(setting: Setting) -> None:
    _one_star(setting, KEPLER, SHORT, setting.months, "month(s) of Kepler's short cadence")
