"""A GGUF file, served by llama.cpp's own server on loopback for as long as the run lives."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

from goalgraph._util.hashes import file_sha256
from goalgraph.errors import BadInputError
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.direct import DirectClient
from goalgraph.models.http import Connections
from goalgraph.models.local.llama import LlamaClient
from goalgraph.models.providers import SERVER, Route
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Reply

_INSTALL = (
    "gguf/ models need llama.cpp's llama-server on the PATH. Install it with `conda install -c conda-forge llama.cpp`, "
    "`brew install llama.cpp` or `winget install llama.cpp`."
)
_SECONDS_TO_LOAD = 600


class LlamaServer:
    def __init__(self, settings: ModelSettings, timeout: float) -> None:
        path = _model_file(settings.name)
        program = shutil.which("llama-server")
        if program is None:
            raise BadInputError(_INSTALL)
        if settings.use_gpu and not _sees_a_gpu(program):
            raise BadInputError(f"use_gpu is on for {settings.model}, but {program} finds no GPU.")
        port, key = _free_port(), secrets.token_urlsafe()  # so that no other user of this machine can call it
        command = [program, "--model", str(path), "--host", "127.0.0.1", "--port", str(port), "--jinja", "--offline"]
        command += {None: [], True: ["--n-gpu-layers", "999"], False: ["--device", "none"]}[settings.use_gpu]
        self._log = TemporaryFile()  # noqa: SIM115 (closed with the server)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "goalgraph.models.local.tether", *command],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | {"LLAMA_API_KEY": key},
            start_new_session=True,  # Ctrl-C waits for the calls in flight, so it must not reach the server
        )
        try:
            self._label = f"{path.name}@{file_sha256(path)[:7]} (llama.cpp)"
            self._wait_until_loaded(Connections(f"http://127.0.0.1:{port}", 2), path)
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
            route = Route(SERVER, f"http://127.0.0.1:{port}", headers, key)
            # Roles with different parameters share the server.
            self._client = LlamaClient(DirectClient(ModelSettings(model=settings.model), route, timeout))
        except BaseException:
            self.close()
            raise

    def check(self, settings: ModelSettings) -> list[str]:
        """Raise BadInputError for a setting that this model would not honour, and return what to tell the user."""
        return self._client.check(settings)

    def complete(self, request: Request) -> Reply:
        if self._process.poll() is not None:
            raise CallError(f"llama-server has ended: {self._last_words()}", Fault.FATAL)
        return replace(self._client.complete(request), model=self._label, cost=0.0)

    def close(self) -> None:
        self._process.communicate()
        self._log.close()

    def _wait_until_loaded(self, server: Connections, path: Path) -> None:
        deadline = time.monotonic() + _SECONDS_TO_LOAD
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(CallError):  # it is not listening yet
                if server.send("/health", {}).status == 200:
                    return
            time.sleep(0.1)
        raise BadInputError(f"llama-server could not load {path}: {self._last_words()}")

    def _last_words(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        return " ".join([line for line in lines if "error" in line.lower()][:2] or lines[-2:])


def _model_file(name: str) -> Path:
    path = Path(name).expanduser().resolve()
    try:
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except OSError as error:
        raise BadInputError(
            f"Cannot read {path}: {error.strerror}. An absolute path has two slashes, as in gguf//models/small.gguf."
        ) from None
    if not is_gguf:
        raise BadInputError(f"{path} is not a GGUF file. If its download was cut short, fetch it again.")
    return path


def _sees_a_gpu(program: str) -> bool:
    listing = subprocess.run([program, "--list-devices"], capture_output=True, text=True, check=False).stdout
    devices = listing.partition("Available devices:")[2].splitlines()
    return any(":" in line and not line.strip().startswith("BLAS") for line in devices)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
