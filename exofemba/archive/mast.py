"""MAST's product query and downloads: the route that is taken when the bucket fails."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import requests

from exofemba.archive.bucket import archive_folder
from exofemba.archive.cache import LIGHT_CURVE_NAME
from exofemba.archive.service import BadReplyError, Service, gist
from exofemba.errors import ServiceError

BATCH = 200
"""Stars in one query. Their products fit in the one page of 50,000 rows that astroquery keeps."""


class _Portal(Service):
    def check(self, reply: requests.Response) -> requests.Response:
        try:
            status = reply.json().get("status")
        except (ValueError, AttributeError):
            raise BadReplyError(f"answers with something that is not JSON: {gist(reply.content)}") from None
        if status == "ERROR":
            raise BadReplyError(f"reports an error: {gist(str(reply.json().get('msg')).encode())}")
        if status == "EXECUTING":
            self.pause(2)  # astroquery would ask again at once
        return reply


class Mast:
    def __init__(self, connections: int, environment: Mapping[str, str]) -> None:
        self.service = _Portal("mast", connections, environment, slow=True)
        self._lock = threading.Lock()

    def listings(self, kepids: Sequence[int]) -> dict[int, dict[str, int]]:
        """The name and size of each star's long-cadence files, from two queries."""
        listings: dict[int, dict[str, int]] = {kepid: {} for kepid in kepids}
        try:
            with self._lock:
                products = self._products([f"kplr{kepid:09d}" for kepid in kepids])
            for product in products:
                named = re.fullmatch(LIGHT_CURVE_NAME, product["productFilename"] or "", re.ASCII)
                if named and int(named[1]) in listings:
                    listings[int(named[1])][named[0]] = int(product["size"])
        except ServiceError:
            raise
        except Exception as error:  # astroquery has no one kind for a reply of the wrong shape
            raise ServiceError(
                f"{self.service.name} gives an answer that cannot be used ({error!r})"
            ) from error
        return listings

    def download(self, kepid: int, name: str, check: Callable[[bytes], bytes]) -> bytes:
        uri = f"mast:KEPLER/url/missions/kepler/{archive_folder(kepid)}/{name}"
        return self.service.fetch("/api/v0.1/Download/file", {"uri": uri}, check)

    def _products(self, names: list[str]) -> list[dict[str, Any]]:
        found = _rows(self._observations.query_criteria_async(obs_collection="Kepler", target_name=names))
        obsids = [str(row["obsid"]) for row in found if "_sc_" not in row["obs_id"]]
        return _rows(self._observations.get_product_list_async(obsids)) if obsids else []

    @cached_property
    def _observations(self) -> Any:
        """A client of our own: astroquery's has no time-outs or retries, and fixes its URLs on import."""
        from astroquery.mast import ObservationsClass

        observations = ObservationsClass()
        portal = observations._portal_api_connection
        portal._session = self.service
        portal.MAST_REQUEST_URL = f"{self.service.url}/api/v0/invoke"
        portal.COLUMNS_CONFIG_URL = f"{self.service.url}/portal/Mashup/Mashup.asmx/columnsconfig"
        return observations


def _rows(replies: Sequence[requests.Response]) -> list[dict[str, Any]]:
    pages = [reply.json() for reply in replies]
    if pages[-1]["status"] != "COMPLETE" or pages[-1].get("paging", {}).get("pagesFiltered", 1) > len(pages):
        raise ServiceError("MAST gives only a part of its answer")
    return [row for page in pages for row in page["data"]]
