"""Apache Kafka from its own jars, which Maven fetches, on loopback only."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

_POM = Path(__file__).with_name("pom.xml")
_CLUSTER_ID = "ZXN0cmVhbS10ZXN0cy0wMQ"


class NoBrokerError(Exception):
    pass


class JarBroker:
    def __init__(self, settings):
        self._settings = settings

    def __enter__(self):
        if not (shutil.which("java") and shutil.which("mvn")):
            raise NoBrokerError("set ESTREAM_TEST_BROKERS, or install Docker, or Java 17 and Maven")
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))
            port, controller_port = _free_ports()
            config = _write_config(folder, port, controller_port, self._settings)
            java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", _class_path(folder)]
            _run(*java, "kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", config)
            log = folder / "broker.log"
            with log.open("w") as out:
                process = subprocess.Popen([*java, "kafka.Kafka", config], stdout=out, stderr=out)
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)
            _wait_until_listening(process, port, log)
            self._cleanup = cleanup.pop_all()
        return f"127.0.0.1:{port}"

    def __exit__(self, *_):
        self._cleanup.close()


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise NoBrokerError(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")


def _class_path(folder):
    listing = folder / "class-path"
    _run(
        "mvn", "-q", "-B", "-f", _POM, "dependency:build-classpath", f"-Dmdep.outputFile={listing}"
    )
    return listing.read_text()


def _free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


def _write_config(folder, port, controller_port, settings):
    config = {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
        "log.dirs": (folder / "data").as_posix(),
        **settings,
    }
    path = folder / "server.properties"
    path.write_text("".join(f"{name}={value}\n" for name, value in config.items()))
    return path


def _wait_until_listening(process, port, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise NoBrokerError(f"Kafka did not start: {log.read_text()[-2000:]}")
