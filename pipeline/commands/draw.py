"""The drawing pad's server."""

import json
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.preparing import digit_in_photo
from pipeline.network.model import Network
from pipeline.network.prediction import seen_by
from pipeline.scoring.answers import answers
from pipeline.weights.files import load_network

PAD_SIDE = 280  # as in draw.html; a request is exactly this many rows of this many grey bytes
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'"
)
_ONE_AT_A_TIME = Lock()  # not all of Numba's thread pools may be entered twice


def run(model: Path, port: int) -> None:
    network = load_network(model)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, network))
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on port {port} ({error}); try --port 0") from error
    with server:
        _reading(network, np.zeros((PAD_SIDE, PAD_SIDE), np.uint8))  # compiles before any stroke
        print(f"Open http://127.0.0.1:{server.server_port}/ and draw. Ctrl-C stops.", flush=True)
        server.serve_forever()


def _reading(network: Network, drawing: Pixels) -> dict[str, Any]:
    images = digit_in_photo(drawing, network.preparation)[np.newaxis]
    with _ONE_AT_A_TIME:
        found, seen = answers(network, images), seen_by(network, images)
    return {
        "digit": found.digits()[0],
        "scores": found.outputs[0].tolist(),
        "input": seen[0].tolist(),
    }


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, network: Network, *arguments: Any) -> None:
        self._network = network
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self._is_for("/"):
            self._send(Path(__file__).with_suffix(".html").read_bytes(), "text/html")

    def do_POST(self) -> None:
        if not self._is_for("/read"):
            return
        size = PAD_SIDE**2
        if self.headers["Content-Length"] != str(size) or len(body := self.rfile.read(size)) < size:
            self.send_error(HTTPStatus.BAD_REQUEST, f"Send exactly {size} bytes")
            return
        drawing = np.frombuffer(body, np.uint8).reshape(PAD_SIDE, PAD_SIDE)
        self._send(json.dumps(_reading(self._network, drawing)).encode(), "application/json")

    def _is_for(self, path: str) -> bool:
        # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != path:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return True
        return False

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """A line for every stroke would bury the address."""
