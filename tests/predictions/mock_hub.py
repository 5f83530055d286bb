"""A model hub on 127.0.0.1 that serves folders."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c0" * 20
_ADDRESS = re.compile(r"/(?P<api>api/models/)?(?P<name>[^/]+/[^/]+)/?(?P<verb>\w*)/?(?P<revision>[^/]*)/?(?P<file>.*)")


class Hub(ThreadingHTTPServer):
    """While it is `silent`, it accepts requests and never answers them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.gated, self.ignored = {}, set(), []
        self.silent, self.closing = False, threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, asked = self.server, _ADDRESS.match(urlsplit(self.path).path)
        if hub.silent:
            hub.ignored.append(self.path)
            hub.closing.wait()
            return None
        if not asked or asked["name"] not in hub.repositories:
            return self.refuse(404, "RepoNotFound")
        if asked["revision"] not in ("", "main", COMMIT):
            return self.refuse(404, "RevisionNotFound")
        root = hub.repositories[asked["name"]]
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
        if asked["verb"] == "tree":
            entries = [
                {"type": "file", "path": index, "size": len(one), "oid": _hash(one)} for index, one in files.items()
            ]
            return self.reply(200, json.dumps(entries).encode())
        if asked["api"]:
            about = {"id": asked["name"], "sha": COMMIT, "siblings": [{"rfilename": index} for index in files]}
            return self.reply(200, json.dumps(about).encode())
        if asked["name"] in hub.gated:
            return self.refuse(401, "GatedRepo")
        content = files[asked["file"]]
        return self.reply(200, content, {"X-Repo-Commit": COMMIT, "ETag": f'"{_hash(content)}"'})

    def do_HEAD(self):
        self.do_GET()

    def refuse(self, status, code):
        self.reply(status, b"{}", {"X-Error-Code": code})

    def reply(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _hash(content):
    return hashlib.sha1(content).hexdigest()
