"""Makes a worker process ready for a job: the run's own code, in its working folder, with its models open."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.models.gateway import Gateway
from goalgraph.quiet import stop_calls_home
from goalgraph.study.experiment import Experiment, load_subject
from goalgraph.study.running.caps import budget_of
from goalgraph.study.running.job import Job, Orders
from goalgraph.study.running.worker import Worker, open_models
from goalgraph.study.storage.registration import package_hashes
from goalgraph_analysis.report.wording import printable


class Loader:
    """A cluster's worker lives on from job to job, so this remembers what earlier ones left in its process."""

    def __init__(self) -> None:
        self._own_code: dict[str, str] | None = None
        self._users_folders: set[Path] = set()
        self._import_path = list(sys.path)

    def worker_for(self, job: Job) -> Worker:
        orders = _read_orders(job)
        self._require_same_code(orders)
        stop_calls_home()
        self._move_in(orders)
        experiment = orders.experiment(load_subject(orders.plan, orders.source), job.folder.store)
        gateway = _open_gateway(experiment, job)
        return Worker(experiment, job.folder, gateway, partial(_claim, job, gateway))

    def _require_same_code(self, orders: Orders) -> None:
        self._own_code = self._own_code or package_hashes()  # the files may change under a worker that lives on
        if self._own_code != orders.package_sha256:
            raise BadInputError("it has another GoalGraph than this run. Install the same, and restart the worker.")

    def _move_in(self, orders: Orders) -> None:
        """Take this job's working folder, and forget the last job's modules."""
        os.chdir(orders.working_folder)
        # A user's file adds its folder to the import path when it is run.
        added = {Path(each) for each in sys.path if each and each not in self._import_path}
        _forget_modules_in(self._users_folders | added)
        sys.path[:] = self._import_path
        self._users_folders = {orders.working_folder, *([orders.source.parent] if orders.source else [])}


def _open_gateway(experiment: Experiment, job: Job) -> Gateway:
    gateway = experiment.runner.new_gateway()
    gateway.budget = budget_of(experiment.runner, job.folder.workers)
    gateway.responded.folder = job.folder.workers
    if experiment.runner.address is None:  # this process shares the run's terminal, and the run hears only of endings
        gateway.on_note = lambda note: print("\n" * sys.stderr.isatty() + printable(note), file=sys.stderr, flush=True)
    try:
        open_models(experiment, gateway, lambda note: None)
    except BaseException:
        gateway.close()
        raise
    return gateway


@contextmanager
def _claim(job: Job, gateway: Gateway, session_id: str) -> Iterator[None]:
    with job.claim(session_id):
        if not job.path.exists():  # a later run may have stopped waiting for claims by now
            gateway.stopping.set()
        yield


def _read_orders(job: Job) -> Orders:
    if not job.path.exists():
        raise BadInputError(f"it cannot see the store {job.folder.store}. Name a shared folder with store=FOLDER.")
    orders = Orders(**json.loads(job.path.read_bytes()))
    if not job.goes_on():
        raise BadInputError(f"file locks in {job.folder.store} do not reach it. Use a file system that shares them.")
    for path in filter(None, (orders.working_folder, orders.source)):
        if not path.exists():
            raise BadInputError(f"it cannot see {path}. Run the study from a shared folder.")
    return orders


def _forget_modules_in(folders: set[Path]) -> None:
    """A worker that lives on would otherwise play an earlier run's version of the user's own modules."""
    tops = {name for name, module in list(sys.modules.items()) if "." not in name and _home_of(module) in folders}
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in tops - {"goalgraph", "__main__"}]:
        del sys.modules[name]


def _home_of(module: object) -> Path | None:
    """The folder that a top-level module or package was imported from."""
    members = getattr(module, "__dict__", {})
    place = next(iter(members.get("__path__") or ()), None) or members.get("__file__")
    return Path(place).parent if isinstance(place, str) else None
