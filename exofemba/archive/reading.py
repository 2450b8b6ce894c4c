"""From a light-curve file to a `Segment`: which star and product it is of, and which rows can be used.

The flux is taken as the product gives it. No correction for crowding is made here: the missions' own
pipelines have made theirs, and a product that has not comes with a caveat.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from exofemba.archive.fits import Content, Header, TableFile
from exofemba.errors import InputError
from exofemba.inputs.stitch import Segment, filled, in_words, placeholders
from exofemba.missions import MISSIONS, Mission, mission_named, mission_of
from exofemba.missions.files import Product
from exofemba.records import FULL_JD, TIME_ZERO, host_number

_DAY = 86400
_MOST_SEGMENTS = 10_000
_UNKNOWN = Product(
    "another product",
    "",
    through_lightkurve=True,
    caveat="the flux is lightkurve's choice, which may have been detrended or hold the light of other stars",
)


class _FileRows(NamedTuple):
    """A file's columns, with times since `TIME_ZERO`."""

    time: np.ndarray
    flux: np.ndarray
    errors: np.ndarray | None = None
    centroids: np.ndarray | None = None

    def only(self, rows: np.ndarray) -> "_FileRows":
        return _FileRows(*[None if column is None else column[rows] for column in self])  # type: ignore[arg-type]


def identify(content: Content) -> str:
    """The host whose light curve this is."""
    file = TableFile(content)
    mission = _stated_mission(file.primary)
    if mission is None:
        raise InputError("names no star of a mission that exofemba knows")
    _product(file, mission)
    if not (number := _stated_star(file.primary, mission)):
        raise InputError(f"has no valid {mission.files.star_keywords[0]}")
    return mission.host(number)


def read_segment(content: Content, host: str, *, verify: bool = False) -> Segment:
    """Read a file of this star, or raise an `InputError` that says what the file is instead.

    `verify` also tests the checksums, which files that users have edited may not have kept up.
    """
    file = TableFile(content)
    mission = _checked_mission(file.primary, host)
    file.check_length()
    if verify:
        file.verify()
    rank, product = _product(file, mission)
    with np.errstate(invalid="ignore", over="ignore"):  # the archive's NaNs may be signalling ones
        if product.through_lightkurve:
            rows, name = _lightkurves_rows(content, product, mission)
            rows, exposure = _usable(rows), _spacing(rows.time)
        else:
            rows = _usable(_rows(file, product, mission), _flagged(file, product))
            name, exposure = product.name, _exposure(file, product)
    if not (level := _median(rows.flux)) > 0:
        rows, level = rows.only(np.arange(0)), 1
    return Segment(
        rows.time,
        np.divide(rows.flux, level, dtype=float),
        _segment_number(file.primary, mission, required=not product.through_lightkurve),
        exposure,
        int(file.primary.number("DATA_REL", 0)),
        file.length - len(rows.time),
        band=mission.band,
        product=f"{name} {in_words(exposure)}",
        seasons=mission.seasons,
        flux_err=None if rows.errors is None else filled(rows.errors / level, least=0),
        centroids=filled(rows.centroids),
        depth_error=product.depth_error,
        rank=rank,
    )


def caveat(label: str, mission: Mission) -> str:
    """What users should know of the product that a dataset names."""
    name = label.rsplit(" ", 2)[0]
    return next((product for product in mission.files.products if product.name == name), _UNKNOWN).caveat


def _stated_mission(primary: Header) -> Mission | None:
    """Missions may share a telescope and a keyword for the star, but each has its own for the segment."""
    for mission in MISSIONS:
        if primary.text(mission.segment.upper()):
            return mission
    by_star = (mission for mission in MISSIONS if _stated_star(primary, mission))
    named = primary.text("MISSION") or primary.text("TELESCOP")
    return mission_named(named) or next(by_star, None)


def _stated_star(primary: Header, mission: Mission) -> int:
    """0 if there is none."""
    stated = [*map(primary.text, mission.files.star_keywords)]
    if not any(stated):
        stated = [primary.text("OBJECT").removeprefix(mission.star_prefix).strip()]
    return next((int(text) for text in stated if text.isdecimal()), 0)


def _checked_mission(primary: Header, host: str) -> Mission:
    """The host's mission. A file need not say whose it is, but must not say that it is another's."""
    mission = _stated_mission(primary) or mission_of(host)
    if mission is None:
        raise InputError("names no star of a mission that exofemba knows")
    if (owner := mission.host(_stated_star(primary, mission) or host_number(host))) != host:
        raise InputError(f"belongs to {owner}")
    return mission


def _product(file: TableFile, mission: Mission) -> tuple[int, Product]:
    """The file's product, with its place in the order of preference."""
    if file.header.text("EXTNAME") in ("TARGETTABLES", "PIXELS"):
        raise InputError("is a pixel file")
    products = mission.files.products
    for rank, product in enumerate(products):
        if (
            all(name in file.columns for name in (product.time, product.flux, product.column) if name)
            and (not product.origin or product.origin in file.primary.text("ORIGIN").lower())
            and (product.longest == np.inf or _DAY * _exposure(file, product) <= product.longest)
        ):
            return rank, product
    if "TIME" not in file.columns or not any("FLUX" in name for name in file.columns):
        raise InputError(f"has no {products[0].flux if 'TIME' in file.columns else 'TIME'} column")
    return len(products), _UNKNOWN


def _exposure(file: TableFile, product: Product) -> float:
    keyword, unit = product.exposure
    if not 0 < (exposure := unit * (file.header.number(keyword, 0) or file.primary.number(keyword))) < 1:
        raise InputError(f"has no valid {keyword}")
    return exposure


def _segment_number(primary: Header, mission: Mission, *, required: bool) -> int:
    keyword = mission.segment.upper()
    if not 0 <= (number := primary.number(keyword, None if required else 0)) < _MOST_SEGMENTS:
        raise InputError(f"has no valid {keyword}")
    return int(number)


def _rows(file: TableFile, product: Product, mission: Mission) -> _FileRows:
    time, header = file.column(product.time), file.header
    if shift := header.number("BJDREFI", mission.time_zero) - TIME_ZERO + header.number("BJDREFF", 0):
        time += shift
    centroids = [file.column(name) for name in product.centroids if name in file.columns]
    return _FileRows(
        time,
        file.column(product.flux, None),
        file.column(product.errors) if product.errors in file.columns else None,
        np.column_stack(centroids) if len(centroids) == 2 else None,
    )


def _flagged(file: TableFile, product: Product) -> np.ndarray | bool:
    flagged: np.ndarray | bool = False
    for name, mask in product.flags.items():
        if name in file.columns:
            flagged |= file.column(name, np.int32) & mask != 0
    return flagged


def _lightkurves_rows(content: Content, product: Product, mission: Mission) -> tuple[_FileRows, str]:
    """The rows that lightkurve's quality mask leaves, and the product's name."""
    with warnings.catch_warnings(action="ignore"), TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        import lightkurve

        from exofemba.inputs.lightcurves.flux import linear

        try:
            (path := Path(folder, "copy.fits")).write_bytes(content)
            curve = lightkurve.read(str(path), **({"flux_column": product.flux} if product.flux else {}))
            flux = linear(curve.flux)
            stated = np.array(curve.time.value, dtype=float)  # one reader gives full Julian dates as BTJD
            time = np.asarray(stated if stated.min() > FULL_JD else curve.time.tdb.jd) - TIME_ZERO
        except Exception as error:  # its readers have no one kind for a file that they cannot use
            raise InputError(f"has no flux that lightkurve can read ({type(error).__name__})") from None
    # A file that lightkurve has saved names the pipeline that it came from, but may have been changed since.
    author = curve.meta.get("AUTHOR")
    is_ours = any(author == each.name for each in mission.files.products)
    return _FileRows(time, flux), product.name if is_ours or not author else str(author)


def _spacing(time: np.ndarray) -> float:
    """Taken for the exposure, where that is not known."""
    if not 0 < (spacing := _median(np.diff(np.unique(time[np.isfinite(time)])))) < 1:
        raise InputError("has no cadence")
    return spacing


def _usable(rows: _FileRows, flagged: np.ndarray | bool = False) -> _FileRows:
    """Those with a time, a real flux and no flag, in order of time and with no time twice."""
    rows = rows.only(np.isfinite(rows.time + rows.flux) > flagged)
    if not (rows.time[1:] > rows.time[:-1]).all():
        rows = rows.only(np.unique(rows.time, return_index=True)[1])
    stand_ins = placeholders(rows.flux)
    return rows.only(~stand_ins) if stand_ins.any() else rows


def _median(values: np.ndarray) -> float:
    """As `np.median`, at a third of its cost on a few thousand points; 0 for none."""
    if not len(values):
        return 0.0
    middle = len(values) // 2
    (parted := values.copy()).partition(middle)
    return (float(parted[middle]) + float(parted[middle] if len(values) % 2 else parted[:middle].max())) / 2
