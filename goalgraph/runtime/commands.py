"""`session.run`: a program in the session's folder, with what it may see, when it is ended, and what is kept of it."""

import errno
import os
import re
import signal
import site
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goalgraph._util.environment import SWITCHES, redact
from goalgraph._util.paths import without_own_folders
from goalgraph._util.programs import NotStartedError, plain_environment, run_program
from goalgraph.models.calls import CallError, Fault, StoppedError
from goalgraph.models.keys import provider_keys, secrets_of
from goalgraph.models.settings import ModelSettings
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.folders import changes_since, snapshot
from goalgraph.session import CommandResult, Json

MAX_OUTPUT_BYTES = 2**26  # of both streams, which the subject gets whole
KEPT_AT_EACH_END = 2**15  # characters of each stream, in the journal
_SECONDS_OF_GRACE = 3.0  # for an agent that is refused a call to save its work
_INHERITED = (
    *("LOGNAME", "SHELL", "LANGUAGE", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "LD_LIBRARY_PATH", "JAVA_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "DOCKER_HOST", "NO_PROXY", "no_proxy"),
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LIKE_A_KEY = re.compile(r"\b(sk-(ant|proj|or|svcacct)-|AIza|gsk_)[\w-]{30,}")
_TOKEN = re.compile(r"sk-goalgraph-\w+")  # of any endpoint, which a subject may pass on itself
_CODE = (".py", ".sh", ".js", ".mjs", ".ts")


@dataclass(frozen=True)
class Command:
    """`secrets` are the keys that the session's models use."""

    argv: list[str]
    env: dict[str, str]
    timeout: float | None
    roles: Sequence[str]
    secrets: list[str]

    def redact(self, text: str) -> str:
        return redact(text, *self.secrets)


def checked_command(argv: Any, env: Any, timeout: Any, roles: Any, models: Iterable[ModelSettings]) -> Command:
    """Raises TypeError or ValueError for arguments that will not do."""
    if isinstance(argv, str | bytes) or not isinstance(argv, Sequence) or not argv or not all(map(_is_word, argv)):
        raise TypeError('run takes a list of words, such as ["pytest", "-q"], or ["sh", "-c", "make && make test"]')
    if not isinstance(env := {} if env is None else env, Mapping) or not all(map(_is_word, [*env, *env.values()])):
        raise TypeError('the env of run is a dict of text, such as {"LEVEL": "3"}')
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError("the timeout of run is a number of seconds above 0, or None")
    if isinstance(roles, str) or not isinstance(roles, Sequence):
        raise TypeError('the roles of run are a list of names, such as ["actor"], or [] for no endpoint')
    line_ups = [each for model in models for each in model.line_up()]
    secrets = [secret for each in line_ups for secret in secrets_of(each)]
    words, variables = list(map(os.fspath, argv)), {str(name): os.fspath(value) for name, value in env.items()}
    if any(not name or "=" in name for name in variables) or "\0" in "".join([*words, *variables, *variables.values()]):
        raise ValueError("no word or variable of run can hold a NUL, and no variable's name can be empty or hold '='")
    keys = provider_keys(line_ups)
    holders = [name for name, value in variables.items() if _LIKE_A_KEY.search(value) or any(map(value.count, keys))]
    if holders or any(key in word for key in keys for word in words):
        raise ValueError(
            f"{f'env[{holders[0]!r}]' if holders else 'argv'} holds a provider's key, which a program under study "
            "never gets. Leave it out: the program is given the address and key of this session's endpoint"
        )
    return Command(words, variables, timeout, roles, secrets)


def _is_word(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def open_scripts(command: Command) -> None:
    """A program's own reading is not seen. Opened here, its script binds the plan like the subject's own files."""
    for at, word in enumerate(command.argv):
        with suppress(OSError):
            if (at == 0 or word.endswith(_CODE)) and (path := Path(word)).is_absolute() and path.is_file():
                path.open("rb").close()


def run_command(command: Command, branch: Branch, folder: Path, endpoint: Mapping[str, str]) -> CommandResult | OSError:
    """Run it to its end, and journal it. `endpoint` holds the variables of the session's endpoint.

    An error is for the subject to handle: the program is a file in the folder, which the agent may not have made.
    """
    with branch.operation(), branch.running_a_program():
        try:
            return _run(command, branch, folder, endpoint)
        except NotStartedError as error:
            program = command.argv[0]
            if "/" not in program or Path(program).is_absolute():
                advice = " Install it, or give its full path." * (error.errno == errno.ENOENT)
                raise ValueError(f"the program '{program}' cannot be started: {error.strerror}.{advice}") from None
            return OSError(error.errno, f"{error.strerror}, in the session's folder", program)


def _run(command: Command, branch: Branch, folder: Path, endpoint: Mapping[str, str]) -> CommandResult:
    environment = _environment(folder, {**endpoint, **command.env})
    for needed in (folder, folder.with_name("home"), folder.with_name("tmp")):  # which a command may have removed
        needed.mkdir(parents=True, exist_ok=True)
    before, started = snapshot(folder), time.monotonic()
    stdout, stderr = bytearray(), bytearray()
    watch = _Watch(branch, command.timeout, lambda: len(stdout) + len(stderr))
    watch.raise_if_stopping()
    status = run_program(
        command.argv, folder, environment, should_end=watch.should_end, stdout=stdout.extend, stderr=stderr.extend
    )
    ended_by = watch.conclude(status)
    result = CommandResult(
        returncode=-signal.SIGKILL if status is None else status,
        stdout=command.redact(stdout.decode(errors="replace")),
        stderr=command.redact(stderr.decode(errors="replace")),
        timed_out=ended_by in ("timeout", "limits.seconds"),
    )
    tokens = [value for name, value in environment.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name.upper())]

    def hide(text: str) -> str:
        return _TOKEN.sub("[redacted]", redact(text, *command.secrets, *tokens))

    branch.write(
        "command",
        **({"branch": branch.path} if branch.path else {}),
        argv=[without_own_folders(hide(word)) for word in command.argv],
        returncode=result.returncode,
        **({"ended_by": ended_by} if ended_by else {}),
        seconds=round(time.monotonic() - started, 3),
        **_kept("stdout", without_own_folders(hide(result.stdout))),
        **_kept("stderr", without_own_folders(hide(result.stderr))),
        **changes_since(before, folder, hide),
    )
    branch.raise_halt()
    if watch.failure is not None:
        raise watch.failure
    return result


def _environment(folder: Path, given: Mapping[str, str]) -> dict[str, str]:
    """With a HOME of its own, since SDKs look for logins there, and agents keep memories there."""
    proxies = [name for name in _PROXIES if "@" not in os.environ.get(name, "")]  # the others hold a password
    environment = plain_environment([*_INHERITED, *proxies]) | {
        "HOME": str(folder.with_name("home")),
        "TMPDIR": str(folder.with_name("tmp")),
        "PWD": str(folder),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUNBUFFERED": "1",  # or what it printed before a time-out is lost
        **dict(SWITCHES),
        **given,
    }
    direct = [host for name in ("NO_PROXY", "no_proxy") for host in environment.get(name, "").split(",") if host]
    listed = "*" if "*" in direct else ",".join(dict.fromkeys([*direct, *_LOOPBACK]))
    return environment | {"NO_PROXY": listed, "no_proxy": listed}


def _kept(name: str, text: str) -> Json:
    if (excess := len(text) - 2 * KEPT_AT_EACH_END) <= 0:
        return {name: text}
    kept = f"{text[:KEPT_AT_EACH_END]}\n[{excess:,} characters left out]\n{text[-KEPT_AT_EACH_END:]}"
    return {name: kept, f"{name}_left_out": excess}


class _Watch:
    """Decides when a program is ended. `failure` is why its session cannot then be scored."""

    def __init__(self, branch: Branch, timeout: float | None, output_size: Callable[[], int]) -> None:
        assert branch.live is not None
        self.failure: Exception | None = None
        self._ended_by: str | None = None
        self._branch, self._timeout, self._output_size = branch, timeout, output_size
        self._stopping, watchdog = branch.live.gateway.stopping, branch.live.watchdog
        self._patience = watchdog.seconds if watchdog and timeout is None else None
        self._started = self._looked = time.monotonic()
        self._seconds = 0.0
        self._refusals, self._refused_at = branch.refusals, float("inf")
        if branch.meter and branch.meter.overtime() >= 0:
            branch.meet_limit("seconds")
        # What is run after a limit scores the session, so that limit does not end it.
        self._meter = branch.meter if branch.meter and not branch.meter.met else None

    def raise_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise StoppedError

    def should_end(self) -> bool:
        self._ended_by = self._interruption() or self._limit()
        return self._ended_by is not None

    def conclude(self, status: int | None) -> str | None:
        """What ended it, if it did not end by itself. A signal that stops the run may have reached it first."""
        if status is not None:
            self._ended_by, self.failure = None, None
        if status is None and self._ended_by is None and not self._stopping.is_set():
            return self._fail("signal", "a program was killed from outside, with the process that watched it")
        if self._output_size() > MAX_OUTPUT_BYTES or (status != 0 and self._stopping.is_set()):
            return self._interruption()
        return self._ended_by

    def _interruption(self) -> str | None:
        if self._stopping.is_set():
            self.failure = StoppedError()
            return "stop"
        if self._branch.is_halted():
            return "failure"
        if self._output_size() > MAX_OUTPUT_BYTES:
            return self._fail("output", f"a program printed over {MAX_OUTPUT_BYTES >> 20} MiB. Send that to a file.")
        quiet = min(self._branch.activity.seconds_since_a_call(), time.monotonic() - self._started)
        if self._patience is not None and quiet > self._patience:
            advice = "Give session.run a timeout, or raise runner.timeout."
            return self._fail("hang", f"a program had neither ended nor made a call for {self._patience:g} s. {advice}")
        return None

    def _limit(self) -> str | None:
        now, branch, meter = time.monotonic(), self._branch, self._meter
        self._seconds += 0 if branch.activity.is_held_up() else now - self._looked
        self._looked = now
        if meter and meter.overtime() >= 0:
            branch.meet_limit("seconds")
            return "limits.seconds"
        if branch.meter and branch.meter.met and (meter or branch.refusals > self._refusals):
            self._refused_at = min(self._refused_at, now)
            if now - self._refused_at > _SECONDS_OF_GRACE:
                return f"limits.{branch.meter.met}"
        return "timeout" if self._timeout is not None and self._seconds > self._timeout else None

    def _fail(self, ended_by: str, reason: str) -> str:
        self.failure = CallError(reason, Fault.PASSING)
        return ended_by
