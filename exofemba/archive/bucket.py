"""MAST's public bucket on S3, which needs no account."""

from collections.abc import Callable, Mapping
from xml.etree import ElementTree

from exofemba.archive.cache import is_light_curve_of
from exofemba.archive.service import BadReplyError, Service, gist


def archive_folder(kepid: int) -> str:
    """The star's folder, which is the same in the bucket and at MAST."""
    digits = f"{kepid:09d}"
    return f"lightcurves/{digits[:4]}/{digits}"


class Bucket:
    def __init__(self, connections: int, environment: Mapping[str, str]) -> None:
        self.service = Service("s3", connections, environment)

    def listing(self, kepid: int) -> dict[str, int]:
        """The name and size of each of the star's long-cadence files."""
        folder = f"kepler/public/{archive_folder(kepid)}/"
        query = {"list-type": "2", "prefix": f"{folder}kplr{kepid:09d}-"}
        sizes: dict[str, int] = {}
        while True:
            page, token = self.service.fetch("/", query, _parse_page)
            sizes |= {key.removeprefix(folder): size for key, size in page.items()}
            if not token:
                return {name: size for name, size in sizes.items() if is_light_curve_of(kepid, name)}
            if token == query.get("continuation-token") or len(sizes) > 10_000:
                raise BadReplyError(f"{self.service.name} gives a listing with no end")
            query = {**query, "continuation-token": token}

    def download(self, kepid: int, name: str, check: Callable[[bytes], bytes]) -> bytes:
        return self.service.fetch(f"/kepler/public/{archive_folder(kepid)}/{name}", None, check)


def _parse_page(body: bytes) -> tuple[dict[str, int], str | None]:
    """The size of each key, and the token for the next page if there is one."""
    try:
        root = ElementTree.fromstring(body)
        if not root.tag.endswith("ListBucketResult"):
            raise ValueError
        items = root.iterfind("{*}Contents")
        sizes = {item.findtext("{*}Key", ""): int(item.findtext("{*}Size", "")) for item in items}
    except (ElementTree.ParseError, ValueError):
        raise BadReplyError(f"answers with something that is not a listing: {gist(body)}") from None
    token = root.findtext("{*}NextContinuationToken")
    if root.findtext("{*}IsTruncated") == "true" and not token:
        raise BadReplyError("gives only a part of a listing")
    return sizes, token
