"""The processes of the check: MinIO, collectors and commands, all on loopback and in a scratch folder."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import replay
from minio import Minio
from minio.credentials.providers import AssumeRoleProvider
from minio.versioningconfig import VersioningConfig

BUCKET, KEY, SECRET = "traces", "check-scale", "check-scale-secret"
PATIENCE_S = 300


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {otherwise}")


def expect_equal(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        texts = repr(found), repr(wanted)
        at = max(0, len(os.path.commonprefix(texts)) - 200)
        raise SystemExit(f"FAILED: {what}\n  found  …{texts[0][at : at + 600]}\n  wanted …{texts[1][at : at + 600]}")


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        expect(time.monotonic() < deadline, f"waited in vain until {what}")
        time.sleep(0.2)


def program(name: str) -> str:
    path = shutil.which(name)
    expect(path, f"{name} is not on PATH; see docs/scale.md")
    return str(path)


def get(port: int, path: str) -> tuple[int, str]:
    """The status is 0 when nothing listens."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as link:
        try:
            link.request("GET", path)
            response = link.getresponse()
            return response.status, response.read().decode()
        except ConnectionError:
            return 0, ""


@dataclass
class Machine:
    """Runs programs with one set of variables. Whatever it starts ends when `cleanup` closes."""

    binary: Path
    folder: Path
    cleanup: ExitStack
    variables: Mapping[str, str]

    def but(self, **variables: str) -> "Machine":
        return replace(self, variables={**self.variables, **variables})

    def start(self, name: str, command: Sequence[object]) -> "subprocess.Popen[bytes]":
        """The output goes to NAME.out and NAME.err."""
        # The caller's own keys, endpoint or store must never be used.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "MINIO_", "TRACEMEND_"))}
        with (self.folder / f"{name}.out").open("w") as out, (self.folder / f"{name}.err").open("w") as err:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env={**inherited, **self.variables},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.cleanup.callback(end_group, process)
        return process

    def read(self, file: str) -> str:
        return (self.folder / file).read_text()

    def finish(self, name: str, process: "subprocess.Popen[bytes]", status: int = 0) -> str:
        """Waits for an exit with this status, and gives stdout, or for a failure stderr."""
        ended = process.wait(PATIENCE_S)
        said = self.read(f"{name}.err")
        expect(ended == status, f"{process.args!r} exited with {ended}, not {status}:\n{said[-6000:]}")
        return said if status == 2 else self.read(f"{name}.out")

    def run(self, *args: object, status: int = 0) -> str:
        return self.finish("command", self.start("command", [self.binary, *args]), status)

    def json(self, *args: object) -> Any:
        """Keeps ten digits: a sum of durations depends, in its last bit, on the order of the shards."""
        return json.loads(self.run(*args, "--format", "json"), parse_float=lambda text: float(f"{float(text):.10g}"))


def end_group(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Bucket:
    def __init__(self, machine: Machine) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.machine = machine.but(
            MINIO_ROOT_USER=KEY, MINIO_ROOT_PASSWORD=SECRET, MINIO_UPDATE="off", MINIO_BROWSER="off"
        )
        self.start()
        self.client = Minio(endpoint=self.address, access_key=KEY, secret_key=SECRET, secure=False)
        self.client.make_bucket(bucket_name=BUCKET)

    def start(self) -> None:
        command = [program("minio"), "server", "--certs-dir", "certs", "--address", self.address, "minio"]
        self.process = self.machine.start("minio", command)
        wait_until(lambda: get(self.port, "/minio/health/cluster")[0] == 200, "MinIO is up")

    def stop(self) -> None:
        end_group(self.process)

    def keys(self) -> dict[str, str]:
        return {"AWS_ENDPOINT_URL": f"http://{self.address}", "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}

    def keys_for(self, *actions: str) -> dict[str, str]:
        """Temporary keys that allow only these actions."""
        allow = {"Effect": "Allow", "Action": actions, "Resource": [f"arn:aws:s3:::{BUCKET}*"]}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
        server = f"http://{self.address}"
        keys = AssumeRoleProvider(sts_endpoint=server, access_key=KEY, secret_key=SECRET, policy=policy).retrieve()
        return {
            **self.keys(),
            "AWS_ACCESS_KEY_ID": keys.access_key,
            "AWS_SECRET_ACCESS_KEY": keys.secret_key,
            "AWS_SESSION_TOKEN": str(keys.session_token),
        }

    def keep_versions(self) -> None:
        self.client.set_bucket_versioning(bucket_name=BUCKET, config=VersioningConfig("Enabled"))

    def download(self, name: str, to: Path) -> None:
        self.client.fget_object(bucket_name=BUCKET, object_name=name, file_path=str(to))

    def files(self, prefix: str) -> list[str]:
        listing = self.client.list_objects(bucket_name=BUCKET, prefix=prefix, recursive=True)
        return [str(file.object_name) for file in listing]


class Collector:
    def __init__(self, machine: Machine, name: str, *options: str) -> None:
        self.machine, self.name, self.options = (machine.but(TRACEMEND_SPOOL=f"spool-{name}"), name, options)
        self.start()

    def start(self) -> None:
        command = [self.machine.binary, "serve", "--grpc", "0", "--http", "0", *self.options]
        self.process = self.machine.start(self.name, command)

        def port() -> list[str]:
            expect(self.process.poll() is None, f"{self.name} did not start: {self.machine.read(f'{self.name}.err')}")
            return re.findall(r"HTTP +127\.0\.0\.1:(\d+)\n", self.machine.read(f"{self.name}.out"))

        wait_until(port, f"{self.name} listens")
        self.port = int(port()[0])

    def stop(self, status: int = 0) -> str:
        self.process.terminate()
        return self.machine.finish(self.name, self.process, status)

    def post(self, body: bytes, content_type: str = "application/x-protobuf") -> int:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as link:
            return replay.post(link, body, {"Content-Type": content_type})[0]

    def send(self, body: bytes, content_type: str = "application/x-protobuf") -> None:
        """Tries again on 503, as an SDK does."""

        def is_acknowledged() -> bool:
            status = self.post(body, content_type)
            expect(status in (200, 503), f"{self.name} answered {status}")
            return status == 200

        wait_until(is_acknowledged, f"{self.name} takes a request")

    def has_tables(self) -> bool:
        return any((self.machine.folder / f"spool-{self.name}").glob("*/cache/*/manifest.json"))

    def log_bytes(self) -> int:
        """What waits on its disk."""
        total = 0
        for log in (self.machine.folder / f"spool-{self.name}").glob("*/logs/*/*.log"):
            with suppress(FileNotFoundError):
                total += log.stat().st_size
        return total
