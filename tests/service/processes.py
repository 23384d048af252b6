"""Deixis, Redis and nginx as child processes on loopback."""

import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests import needs

ROOT = Path(__file__).parents[2]
DEIXIS = [sys.executable, "-m", "deixis.service"]
PATIENCE = 60  # seconds; only a failing test waits this long


def wait_until(condition, what="the condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(variables=None):
    """This process's variables without the developer's own settings, and then `variables`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DEIXIS_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling would be a quarter of each start
    return inherited | {name: str(value) for name, value in (variables or {}).items()}


def run_deixis(*arguments, env=None, input=""):
    command = [*DEIXIS, *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT, env=environment(env), input=input, capture_output=True, text=True, timeout=PATIENCE
    )


class Process:
    patience, root = PATIENCE, ROOT

    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        with (self.folder / "output").open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                cwd=self.root,
                env=environment(getattr(self, "env", None)),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            wait_until(lambda: self.is_ready() or self.process.poll() is not None, "start-up", self.patience)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        """kill -9, of its children too."""
        if self.process and self.process.returncode is None:
            children = psutil.Process(self.process.pid).children(recursive=True)
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            for child in children:  # some leave the group
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.wait()

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def restart(self):
        """kill -9, then start again with the same port and data."""
        self.kill()
        return self.start()

    def log(self):
        return (self.folder / "output").read_text()

    def cpu_seconds(self):
        """Of the process and its children so far."""
        family = psutil.Process(self.process.pid)
        return sum(sum(member.cpu_times()[:2]) for member in (family, *family.children(recursive=True)))

    def resident_megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / 2**20

    def cap_memory(self, spare_megabytes=400):
        """Past the cap an allocation fails, which gives a 500. Each thread's stack takes 8 MB of it."""
        if hasattr(resource, "prlimit"):
            cap = psutil.Process(self.process.pid).memory_info().data + (spare_megabytes << 20)
            resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (cap, cap))
        return self

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Server(Process):
    def __init__(self, folder, *arguments, env=None, port=None, data_dir=None, patience=PATIENCE):
        super().__init__(folder)
        self.patience = patience
        self.arguments, self.env, self.port = arguments, env or {}, port or 0
        self.data_dir = data_dir or folder / "data"
        self.http = None

    def command(self):
        return [*DEIXIS, "serve", "--port", self.port, "--data-dir", self.data_dir, *self.arguments]

    def start(self):
        super().start()
        self.url, self.ws_url = f"http://127.0.0.1:{self.port}", f"ws://127.0.0.1:{self.port}/v1/stream"
        key = self.env.get("DEIXIS_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=self.patience, trust_env=False)
        return self

    def is_ready(self):
        if banner := re.search(r"Deixis is serving .* at http://\S+:(\d+)/", self.log()):
            self.port = int(banner[1])
        return banner

    def events(self, name):
        lines = [json.loads(line) for line in self.log().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Redis(Process):
    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        settings = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, "--appendonly", "yes"]
        return [needs.program("redis-server", "valkey-server"), *settings, "--save", ""]

    def is_ready(self):
        return "Ready to accept connections" in self.log()


class Nginx(Process):
    """Runs deploy/nginx.conf, with only its addresses and its working files changed."""

    def __init__(self, folder, replicas):
        super().__init__(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        config = (ROOT / "deploy/nginx.conf").read_text().replace("/tmp/", f"{folder}/")
        config = config.replace("listen 8080", f"listen 127.0.0.1:{self.port}")
        for number, replica in enumerate(replicas, 1):
            config = config.replace(f"deixis-{number}:8000", f"127.0.0.1:{replica.port}")
        (folder / "nginx.conf").write_text(config)

    def command(self):
        settings = "daemon off; master_process off;"
        return [needs.program("nginx"), "-e", "stderr", "-c", self.folder / "nginx.conf", "-g", settings]
