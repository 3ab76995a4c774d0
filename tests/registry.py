"""A real schema registry, Apicurio's, and a gateway to it that can fail or want a password."""

import base64
import json
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import httpx2

from tests.broker.jars import NoBrokerError, free_ports, run, wait_until_listening

_ARCHIVE = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


@contextmanager
def running_registry():
    if not (shutil.which("java") and shutil.which("mvn")):
        raise NoBrokerError("the schema registry needs Java 17 and Maven")
    with tempfile.TemporaryDirectory(prefix="registry-") as name:
        folder, (port,) = Path(name), free_ports(1)
        run(
            "mvn",
            "-q",
            "-B",
            "dependency:copy",
            f"-Dartifact={_ARCHIVE}",
            f"-DoutputDirectory={name}",
        )
        run("tar", "xzf", next(folder.glob("*.tar.gz")), "-C", folder)
        java = ["java", "-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
        with (folder / "log").open("w") as log:
            command = [*java, "-jar", next(folder.glob("*runner.jar"))]
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        try:
            wait_until_listening(process, port, folder / "log")
            yield f"http://127.0.0.1:{port}/apis/ccompat/v6"
        finally:
            process.kill()
            process.wait()


def guid_header(id):
    """Apicurio has no GUIDs, so the gateway takes one for the id that it spells."""
    return b"\1" + uuid.UUID(int=id).bytes


class Gateway(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.client = httpx2.Client(base_url=upstream, timeout=60, trust_env=False)
        self.outage = None  # an HTTP status to answer with, or 0 to hang up
        self.login = None
        self.refused = 0
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.client.close()
        super().__exit__(*details)

    def register(self, subject, schema, references=()):
        """The prefix for its records."""
        body = {"schema": json.dumps(schema), "references": list(references)}
        answer = self.client.post(f"/subjects/{subject}/versions", json=body).raise_for_status()
        return b"\0" + answer.json()["id"].to_bytes(4)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if gateway.outage is not None:
            gateway.refused += 1
            return gateway.outage and self._answer(gateway.outage, b"<h1>A proxy's page</h1>")
        if gateway.login not in (None, login.decode()):
            return self._answer(401, b'{"error_code": 401, "message": "Unauthorized"}')
        path = self.path
        if path.startswith("/schemas/guids/"):
            path = f"/schemas/ids/{uuid.UUID(path.split('/')[3].partition('?')[0]).int}"
        headers = {"Content-Type": "application/json"}
        answer = gateway.client.request(self.command, path, content=body, headers=headers)
        return self._answer(answer.status_code, answer.content)

    do_POST = do_GET

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
