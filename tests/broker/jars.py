"""Apache Kafka from its own jars, which Maven fetches, on loopback only."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

_POM = Path(__file__).with_name("pom.xml")
USER, PASSWORD = "alice", "only-for-tests"
_CLUSTER_ID = "ZXN0cmVhbS10ZXN0cy0wMQ"


class NoBrokerError(Exception):
    pass


class JarBroker:
    """With `secure`, a second listener takes SASL_SSL: see `secure_address` and `certificate`."""

    def __init__(self, settings, secure=False):
        self._settings, self._secure = settings, secure

    def __enter__(self):
        if not (shutil.which("java") and shutil.which("mvn")):
            raise NoBrokerError("set ESTREAM_TEST_BROKERS, or install Docker, or Java 17 and Maven")
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))
            self._port, controller_port, secure_port = free_ports(3)
            self.secure_address, self.certificate = f"127.0.0.1:{secure_port}", folder / "ca.pem"
            config = _config(folder, self._port, controller_port) | self._settings
            if self._secure:
                config |= _secured(folder, config["listeners"], self.secure_address)
            file = folder / "server.properties"
            file.write_text("".join(f"{name}={value}\n" for name, value in config.items()))
            java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", class_path(_POM)]
            run(*java, "kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", file)
            self._command, self._log = [*java, "kafka.Kafka", file], folder / "broker.log"
            cleanup.callback(self.stop)
            self.start()
            self._cleanup = cleanup.pop_all()
        return f"127.0.0.1:{self._port}"

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        with self._log.open("a") as out:
            self._process = subprocess.Popen(self._command, stdout=out, stderr=out)
        wait_until_listening(self._process, self._port, self._log)

    def stop(self):
        self._process.kill()
        self._process.wait()


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise NoBrokerError(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")


def class_path(pom):
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "class-path")
        run(
            "mvn",
            "-q",
            "-B",
            "-f",
            pom,
            "dependency:build-classpath",
            f"-Dmdep.outputFile={listing}",
        )
        return listing.read_text()


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def _config(folder, port, controller_port):
    return {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
        "log.dirs": (folder / "data").as_posix(),
    }


def _secured(folder, listeners, address):
    store = ["-keystore", folder / "keys.p12", "-storepass", PASSWORD, "-alias", "broker"]
    run(
        "keytool",
        "-genkeypair",
        *store,
        "-keyalg",
        "EC",
        "-dname",
        "CN=test",
        "-ext",
        "SAN=ip:127.0.0.1",
    )
    run("keytool", "-exportcert", *store, "-rfc", "-file", folder / "ca.pem")
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    protocols = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
    login = f'{module} required user_{USER}="{PASSWORD}";'
    return {
        "listeners": f"{listeners},SASL_SSL://{address}",
        "listener.security.protocol.map": protocols,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # whoever uses the plain listener
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "ssl.keystore.location": (folder / "keys.p12").as_posix(),
        "ssl.keystore.password": PASSWORD,
    }


def wait_until_listening(process, port, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise NoBrokerError(f"The server did not start: {log.read_text()[-2000:]}")
