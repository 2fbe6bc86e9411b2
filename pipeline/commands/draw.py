"""The drawing pad's server."""

import json
import re
import secrets
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import FAILURES, UserError, one_line
from pipeline.base.workspace import Workspace
from pipeline.commands.collection import add_drawing, adding_to, own_folder
from pipeline.network.model import Network
from pipeline.network.prediction import seen_by
from pipeline.network.weights.storage import load_network
from pipeline.photos.decoding import Picture
from pipeline.reader.judging import shipped_network
from pipeline.reader.reading import Reading, read

PAD_SHAPE = 280, 640  # as in draw.html; a request is exactly this many rows and grey bytes
_MARGIN = 48  # of paper round the pad, so that no stroke looks like a line across a page
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; frame-ancestors 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'"
)


def run(model: Path | None, port: int) -> None:
    pad = Pad(model)
    seven = np.full(PAD_SHAPE, 255, np.uint8)
    seven[50:58, 50:150] = seven[50:200, 142:150] = 0
    name = pad.reading(seven)["network"]  # which also compiles, before any stroke
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, pad))
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on port {port} ({error}); try --port 0") from error
    with server:
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"Open {address} and draw. The network is {name}. Ctrl-C stops.", flush=True)
        server.serve_forever()


class Pad:
    def __init__(self, model: Path | None) -> None:
        self._model = model
        self._loaded: tuple[object, Network] | None = None
        self._saves: dict[str, list[Path]] = {}
        self.lock = Lock()  # two saves at once would count the same files

    def reading(self, drawing: Pixels) -> dict[str, Any]:
        name, network = self._network()
        reading, classes = _read(drawing, network), network.preparation.classes
        digits = [
            {
                "digit": found.digit,
                "confidence": found.confidence,
                "sure": found.is_sure,
                "scores": found.scores.tolist(),
                "input": seen_by(network, found.seen[np.newaxis])[0].tolist(),
            }
            for found in reading.digits
        ]
        text = reading.text(names=classes).replace("\n", " / ")
        return {"network": name, "text": text, "digits": digits, "classes": classes}

    def save(self, drawing: Pixels, text: str, is_confirmed: bool = False) -> dict[str, Any]:
        """Ask first if the reader is sure of another digit than one that is typed."""
        if not re.fullmatch(r"[0-9 /]*[0-9][0-9 /]*", text):
            raise UserError("type the digits that you drew")
        labels, digits = list(map(int, re.findall("[0-9]", text))), _read(drawing, None).digits
        if len(labels) != len(digits):
            raise UserError(f"not saved: {len(digits)} found on the pad, and {len(labels)} typed")
        doubts = [
            f"{label} looks like a {found.digit}"
            for found, label in zip(digits, labels, strict=True)
            if found.is_sure and found.digit != label
        ]
        if doubts and not is_confirmed:
            return {"question": f"Not saved yet: your {', and your '.join(doubts)}."}
        folder = own_folder()
        with adding_to(folder):
            filed = add_drawing(folder, digits, labels)
        paths = list(filter(None, filed.paths))
        self._saves[token := secrets.token_hex(8)] = paths
        saved = f"Saved {_digits_in(paths)}. " if paths else ""
        return {"message": saved + filed.summary(folder), "undo": token if paths else None}

    def undo(self, token: str) -> dict[str, Any]:
        """Remove the files of one save. The page names none, so it can remove no others."""
        if not (paths := self._saves.pop(token, None)):
            raise UserError("there is no such save to undo")
        for path in paths:
            path.unlink(missing_ok=True)
        return {"message": f"Removed {_digits_in(paths)} again."}

    def _network(self) -> tuple[str, Network]:
        """Return the network as its file is now, because `dvc repro` may have replaced it."""
        path = self._model or Workspace().network
        if not self._model and not path.exists():
            return "the reader's own", shipped_network()
        status = path.stat() if path.is_file() else None
        version = status and (status.st_ino, status.st_mtime_ns, status.st_size)
        if not self._loaded or self._loaded[0] != version:
            self._loaded = version, load_network(path)
        return f"{path} ({'-'.join(map(str, self._loaded[1].sizes))})", self._loaded[1]


def _digits_in(paths: list[Path]) -> str:
    return ", ".join(path.parent.name for path in paths)


def _read(drawing: Pixels, network: Network | None) -> Reading:
    return read(Picture.of(np.pad(drawing, _MARGIN, constant_values=255)), network)


class Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, pad: Pad, *arguments: Any) -> None:
        self._pad = pad
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self._is_for("/"):
            self._send(Path(__file__).with_suffix(".html").read_bytes(), "text/html")

    def do_POST(self) -> None:
        if not self._is_for("/read", "/save", "/undo"):
            return
        size = PAD_SHAPE[0] * PAD_SHAPE[1]
        if self.headers["Content-Length"] != str(size) or len(body := self.rfile.read(size)) < size:
            self.send_error(HTTPStatus.BAD_REQUEST, f"Send exactly {size} bytes")
            return
        drawing = np.frombuffer(body, np.uint8).reshape(PAD_SHAPE)
        path, _, query = self.path.partition("?")
        fields = dict(parse_qsl(query))
        try:
            with self._pad.lock:
                if path == "/save":
                    answer = self._pad.save(drawing, fields.get("text", ""), "anyway" in fields)
                elif path == "/undo":
                    answer = self._pad.undo(fields.get("save", ""))
                else:
                    answer = self._pad.reading(drawing)
        except FAILURES as error:
            answer = {"error": one_line(error)}
        self._send(json.dumps(answer).encode(), "application/json")

    def _is_for(self, *paths: str) -> bool:
        # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
        # It can also post to this address, but the browser then sends that site as the origin.
        host = self.headers.get("Host", "")
        is_local = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if not is_local or self.headers.get("Origin") not in (None, f"http://{host}"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] not in paths:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return True
        return False

    def _send(self, content: bytes, kind: str) -> None:
        with suppress(ConnectionError):  # the page gave up waiting
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Security-Policy", _POLICY)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """A line for every stroke would bury the address."""
