"""Reaches a Dask scheduler, or starts a local cluster, and checks every worker before any session is played."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from distributed import Client, KilledWorker, LocalCluster
from joblib import Parallel
from joblib._dask import DaskDistributedBackend

from goalgraph.errors import BadInputError
from goalgraph.plan.settings import RunnerSettings
from goalgraph.runner import remote
from goalgraph.runner.remote import Job, refusal_of

__all__ = ["KilledWorker", "parallel_on_cluster"]
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


class _AlwaysRemote(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        """Told of one thread in all, joblib would play in this process instead."""
        return max(2, int(super().effective_n_jobs(n_jobs)))


@contextmanager
def parallel_on_cluster(runner: RunnerSettings, job: Job) -> Iterator[Callable[..., Any]]:
    with ExitStack() as stack:
        address = runner.address or stack.enter_context(_local_cluster(runner.concurrency)).scheduler_address
        client = stack.enter_context(_connect(address))
        _check_workers(client, job)
        yield lambda **options: Parallel(-1, _AlwaysRemote(client=client), **options)


def _local_cluster(concurrency: int) -> Any:
    processes = min(concurrency, os.cpu_count() or 1)
    return LocalCluster(
        n_workers=processes,
        threads_per_worker=math.ceil(concurrency / processes),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # None would still serve HTTP, on every interface
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        preload=[remote.__name__],
    )


def _connect(address: str) -> Any:
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInputError(f"No Dask scheduler answers at runner.address={address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        client.close()
        raise BadInputError(f"The scheduler has no worker. Start one with: dask worker {address}") from None
    return client


def _check_workers(client: Any, job: Job) -> None:
    ask = partial(client.submit, refusal_of, job, pure=False)
    for name, answer in {name: ask(workers=[name]) for name in client.nthreads()}.items():
        try:
            refusal = answer.result()
        except Exception as error:  # whatever it or the scheduler raised on unpickling the task
            refusal = f"{error!r}. It and the scheduler need the same Python and GoalGraph as this run."
        if refusal:
            raise BadInputError(f"The worker {name} is refused: {refusal}")
