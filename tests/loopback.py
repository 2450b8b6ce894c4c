"""The Exoplanet Archive, MAST, its bucket and VizieR on one loopback port, with faults on demand."""

import csv
import io
import json
import random
import re
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import monotonic
from urllib.parse import parse_qs, urlsplit
from xml.sax.saxutils import escape

SERVICES = ("tap", "s3", "mast", "vizier")
TAP_ERROR = b"""<?xml version="1.0" encoding="UTF-8"?>
<VOTABLE version="1.4"><RESOURCE type="results">
<INFO name="QUERY_STATUS" value="ERROR">ORA-00904: 'KEPID': invalid identifier</INFO>
</RESOURCE></VOTABLE>"""


@dataclass(frozen=True)
class Request:
    service: str
    method: str
    target: str
    """The path and query."""
    attempt: int
    """How many requests for this target came before."""
    time: float


@dataclass(frozen=True)
class Reply:
    body: bytes = b""
    status: int = 200
    headers: tuple = ()


def flaky(seed, share=1 / 3):
    """A `fault` that spoils this share of requests, the same ones in whatever order they come."""

    def fault(request):
        rng = random.Random(f"{seed} {request.target} {request.attempt}")
        kinds = (Reply(status=503), Reply(status=429, headers=(("Retry-After", "0"),)), "cut", "hang")
        return rng.choice(kinds) if rng.random() < share else None

    return fault


def down(*services):
    """A `fault` by which these services answer 503 to everything."""
    return lambda request: Reply(status=503) if request.service in services else None


class Archive:
    """Serves `files` (name: path or bytes), the KOI table in the text `catalog`, and `gaia` (KIC: row).

    `fault(request)` may give a `Reply` to send instead, "cut" to drop the line in mid-body, or "hang".
    """

    def __init__(self, files=None, catalog="", gaia=None):
        self.files = dict(files or {})
        self.catalog = catalog
        self.gaia = dict(gaia or {})
        self.fault = lambda request: None
        self.latency = 0.0
        self.page_size = 1000
        self.requests = []
        self.connections = []
        """For each connection, an event that is set when it ends."""
        self.closing = threading.Event()
        self._attempts = Counter()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.archive = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {f"EXOFEMBA_{name.upper()}_URL": f"{self.url}/{name}" for name in SERVICES}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add_folder(self, folder):
        self.files |= {path.name: path for path in Path(folder).rglob("kplr*lc.fits")}

    def asked(self, part):
        """The requests whose path or query holds this text."""
        return [request for request in self.requests if part in request.target]

    def record(self, method, target):
        with self._lock:
            request = Request(target.split("/")[1], method, target, self._attempts[target], monotonic())
            self._attempts[target] += 1
            self.requests.append(request)
        return request

    def answer(self, request, body):
        url = urlsplit(request.target)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        match url.path:
            case "/tap/sync":
                return self._table(query["query"])
            case "/s3/":
                return self._listing(query["prefix"], int(query.get("continuation-token", 0)))
            case "/mast/portal/Mashup/Mashup.asmx/columnsconfig":
                names = ("obs_collection", "target_name", "obs_id")
                return Reply(json.dumps({name: {"vot.datatype": "char"} for name in names}).encode())
            case "/mast/api/v0/invoke":
                return self._portal(json.loads(parse_qs(body)["request"][0]))
            case "/mast/api/v0.1/Download/file":
                return self._file(query["uri"], "mast:KEPLER/url/missions/kepler/")
            case "/vizier/viz-bin/votable":
                return self._vizier(body)
        return self._file(url.path, "/s3/kepler/public/")

    def _content(self, name):
        source = self.files[name]
        return source if isinstance(source, bytes) else source.read_bytes()

    def _size(self, name):
        source = self.files[name]
        return len(source) if isinstance(source, bytes) else source.stat().st_size

    def _file(self, location, root):
        name = location.rpartition("/")[2]
        if name in self.files and location == root + _key(name):
            return Reply(self._content(name))
        return Reply(b"<Error><Code>NoSuchKey</Code></Error>", 404)

    def _table(self, query):
        columns = re.fullmatch(r"select (.*) from cumulative", query)[1].split(",")
        lines = [",".join(columns)]
        for row in csv.DictReader(line for line in io.StringIO(self.catalog) if line[0] != "#"):
            cells = (row.get(column, "") for column in columns)
            lines.append(",".join(f'"{cell}"' if cell[:1].isalpha() else cell for cell in cells))
        return Reply("\n".join([*lines, ""]).encode())

    def _listing(self, prefix, start):
        keys = {f"kepler/public/{_key(name)}": name for name in sorted(self.files)}
        found = [key for key in keys if key.startswith(prefix)]
        page, more = found[start : start + self.page_size], start + self.page_size < len(found)
        return Reply(
            (
                '<?xml version="1.0" encoding="UTF-8"?>\n'
                '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Name>stpubdata</Name>'
                f"<KeyCount>{len(page)}</KeyCount><IsTruncated>{str(more).lower()}</IsTruncated>"
                + (f"<NextContinuationToken>{start + len(page)}</NextContinuationToken>" if more else "")
                + "".join(
                    f"<Contents><Key>{escape(key)}</Key><Size>{self._size(keys[key])}</Size></Contents>"
                    for key in page
                )
                + "</ListBucketResult>"
            ).encode()
        )

    def _portal(self, call):
        if call["service"] == "Mast.Caom.Filtered":
            filters = {item["paramName"]: item["values"] for item in call["params"]["filters"]}
            stars = sorted({name[:13] for name in self.files} & set(filters["target_name"]))
            rows = [
                {"obsid": int(star[4:]), "obs_id": f"{star}_lc_Q111", "target_name": star} for star in stars
            ]
        else:
            stars = {f"kplr{int(obsid):09d}" for obsid in call["params"]["obsid"].split(",")}
            rows = [{"productFilename": f"{star}_lc_Q111.tar", "size": 1} for star in stars]
            rows += [{"productFilename": n, "size": self._size(n)} for n in self.files if n[:13] in stars]
        fields = [
            {"name": key, "type": "int" if key == "size" else "string"} for row in rows[:1] for key in row
        ]
        paging = {"page": 1, "pageSize": 50000, "pagesFiltered": 1, "rows": len(rows)}
        answer = {"status": "COMPLETE", "msg": "", "fields": fields, "data": rows, "paging": paging}
        return Reply(json.dumps(answer).encode())

    def _vizier(self, script):
        options = dict(
            line.split("=", 1) for line in script.splitlines() if line.startswith("-") and "=" in line
        )
        assert options["-source"] == "J/AJ/159/280/table2"
        kepids = [int(line) for line in script.splitlines() if line.isdigit() and int(line) in self.gaia]
        if options["-out.max"] != "unlimited":
            kepids = kepids[: int(options["-out.max"])]
        columns = options["-out"].split(",")
        units = {"Rad": 'unit="Rsun"', "Mass": 'unit="Msun"', "Teff": 'unit="K"', "KIC": ""}
        fields = "".join(
            f'<FIELD name="{name}" datatype="{"int" if name == "KIC" else "double"}" '
            f"{units[name.rpartition('_')[2]]}/>"
            for name in columns
        )
        rows = "".join(
            "<TR>"
            + "".join(f"<TD>{({'KIC': kepid} | self.gaia[kepid]).get(c, '')}</TD>" for c in columns)
            + "</TR>"
            for kepid in kepids
        )
        return Reply(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3"><RESOURCE>'
            f'<TABLE name="J/AJ/159/280/table2">{fields}<DATA><TABLEDATA>{rows}</TABLEDATA></DATA></TABLE>'
            "</RESOURCE></VOTABLE>".encode()
        )


def _key(name):
    return f"lightcurves/{name[4:8]}/{name[4:13]}/{name}"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients are killed on purpose
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.closed = threading.Event()
        self.server.archive.connections.append(self.closed)

    def finish(self):
        self.closed.set()
        super().finish()

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        archive = self.server.archive
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = archive.record(self.command, self.path)
        fault = archive.fault(request)
        if archive.closing.wait(120 if fault == "hang" else archive.latency) or fault == "hang":
            self.close_connection = True
            return
        reply = fault if isinstance(fault, Reply) else archive.answer(request, body)
        self.send_response(reply.status)
        for header in (("Content-Length", str(len(reply.body))), *reply.headers):
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2] if fault == "cut" else reply.body)
        self.close_connection = fault == "cut"

    do_POST = do_HEAD = do_GET
