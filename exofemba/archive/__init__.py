"""Names to catalogue rows, to files on disk, to arrays. The only code that knows a URL or a FITS keyword.

`load_catalog` and `Catalog.select` turn targets into KOIs, `load_stars` gives their stars, and a `Library`
finds, fetches and reads their light curves. The network libraries are imported only when a request is made.
"""

from exofemba.archive.cache import cache_root
from exofemba.archive.catalog import Catalog
from exofemba.archive.koi_table import load_catalog
from exofemba.archive.library import Library
from exofemba.archive.manifest import Manifest
from exofemba.archive.records import Koi, Photometry, Star, StarFiles
from exofemba.archive.stars import load_stars
from exofemba.archive.targets import read_targets
from exofemba.archive.transit_times import load_transit_times

__all__ = [
    "Catalog",
    "Koi",
    "Library",
    "Manifest",
    "Photometry",
    "Star",
    "StarFiles",
    "cache_root",
    "load_catalog",
    "load_stars",
    "load_transit_times",
    "read_targets",
]
