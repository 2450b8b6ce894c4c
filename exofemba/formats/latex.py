"""A table for a paper: the main columns, each value rounded to its error."""

import math
from collections.abc import Mapping
from typing import Any

from exofemba.formats.sheet import SIGNED, TITLE, Sheet
from exofemba.rounding import with_error

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': "''", "[": "{[}", "*": "{*}"}
)
_MEASURED = {
    "depth": "Depth (ppm)",
    "radius_ratio": r"$R_p/R_\star$",
    "stellar_radius": r"$R_\star$ ($R_\odot$)",
    "radius": r"$R_p$ ($R_\oplus$)",
}
_MISSING = r"\ldots"


def _text(text: str | None) -> str:
    return (text or "").translate(_ESCAPES)


def _fixed(value: float | None, decimals: int) -> str:
    return _MISSING if value is None else f"${value:z.{decimals}f}$"


def _measured(value: float | None, error: float | None) -> str:
    if value is None:
        return _MISSING
    return "$" + r" \pm ".join(filter(None, with_error(value, error or math.nan))) + "$"


def _cells(row: Mapping[str, Any]) -> list[str]:
    remarks = [
        row.get("status") if row.get("status") != "ok" else "",
        (row.get("flags") or "").replace(",", ", "),
    ]
    return [
        _text(row.get("koi")),
        _text(row.get("kepler_name")),
        _fixed(row.get("period"), 5),
        _fixed(row.get("snr"), 1),
        *(_measured(row.get(name), row.get(f"{name}_err")) for name in _MEASURED),
        _text("; ".join(filter(None, remarks))),
    ]


def latex(sheet: Sheet) -> bytes:
    """A ``table*`` that needs no package."""
    names = [field.name for field in sheet.fields]
    rows = zip(*(field.values for field in sheet.fields), strict=True)
    lines = [
        f"% {SIGNED}",
        *(f"% {key}: {value}" for key, value in sheet.provenance),
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{TITLE}, with $1\sigma$ errors.}}",
        r"\begin{tabular}{llrrrrrrl}",
        r"\hline",
        " & ".join(["KOI", "Name", "Period (d)", "S/N", *_MEASURED.values(), "Flags"]) + r" \\",
        r"\hline",
        *(" & ".join(_cells(dict(zip(names, row, strict=True)))) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""]).encode()
