"""What every row of the benchmark is given: the real files, the sizes, and a folder to work in."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import exofemba
from benchmarks.clocks import Usage, process
from exofemba.archive.library import Library
from exofemba.inputs.catalog import Catalog
from exofemba.missions import Mission, mission_of
from exofemba.records import Planet, StarFiles

_WHOLE = 0.75
"""A file or a star with less than this share of the largest one's bytes is no fair sample."""


@dataclass(frozen=True)
class Setting:
    library: Library
    catalog: Catalog
    work: Path
    seed: int
    stars: int
    sectors: int
    months: int
    tois: int
    curves: int

    def real(
        self, mission: Mission, pattern: str, *, singly: bool = False
    ) -> list[tuple[StarFiles, list[Planet]]]:
        """The mission's stars, or `singly` its files, of full size and of such a name; with their known planets."""
        found = []
        for host in self.library.own_stars:
            paths = [path for path in self.library.on_disk(host).paths if path.match(pattern)]
            if paths and mission_of(host) == mission:
                found += [StarFiles(host, group) for group in (zip(paths) if singly else [tuple(paths)])]
        if not found:
            raise exofemba.InputError(f"--data has no {mission.name} file like {pattern}")
        sizes = [sum(path.stat().st_size for path in files.paths) for files in found]
        return [
            (files, self.catalog.siblings(files.host))
            for files, size in zip(found, sizes, strict=True)
            if size >= _WHOLE * max(sizes)
        ]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def radii(self, targets: Sequence[str], data: Any, catalog: Any) -> exofemba.Result:
        """On one core, with an empty cache."""
        return exofemba.radii(
            targets, data=data, catalog=catalog, offline=True, cache=self.new_folder(), jobs=1
        )

    def command(self, *arguments: object, cache: Path | None = None, **environment: str) -> Usage:
        """`exofemba radii`, by default with an empty cache. Its table goes into the cache's folder."""
        cache = cache or self.new_folder()
        places = ["--cache", cache, "-o", cache / "radii.csv"]
        return process("-m", "exofemba", "radii", "--offline", *places, *arguments, **environment)
