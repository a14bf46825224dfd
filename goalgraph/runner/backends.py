"""The three places where chains of sessions are played: threads, and through joblib, processes and a Dask cluster."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, as_completed
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from typing import Any, Protocol

from goalgraph.runner.remote import Job, behave_as_child, play_for, posted
from goalgraph.runner.worker import Listener, Worker
from goalgraph.runtime.guards import in_thread
from goalgraph.store.inheritance import Link

_OF_OUR_OWN = 64  # libraries, locks and logs
_HEADROOM = 4  # for parallel branches, and the subject's own files


class WorkerDiedError(Exception):
    """The chains that had not ended must be handed out again."""


class ClusterLostError(Exception):
    """Nothing more can be handed out."""


class Backend(Protocol):
    def play(self, chains: list[list[Link]], listener: Listener) -> None: ...

    def stop(self) -> None:
        """Start no more calls. A signal handler may call this."""


class Threads:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def play(self, chains: list[list[Link]], listener: Listener) -> None:
        waiting = iter(chains)

        def play_until_none_is_left() -> None:
            for chain in takewhile(lambda _: not self._worker.gateway.stopping.is_set(), waiting):
                self._worker.play_chain(chain, listener)

        threads = min(self._worker.prepared.runner.concurrency, len(chains))
        if threads == 1:  # in this thread, where a subject may use signals
            play_until_none_is_left()
        else:
            for thread in as_completed([in_thread(play_until_none_is_left, daemon=True) for _ in range(threads)]):
                thread.result()

    def stop(self) -> None:
        self._worker.gateway.stopping.set()


class _Remote:
    """`parallel` makes joblib's Parallel for the back end, and `death` is what that raises when workers die."""

    def __init__(self, job: Job, concurrency: int, parallel: Callable[..., Any], death: type[Exception]) -> None:
        self._job = job
        self._concurrency = concurrency
        self._parallel = parallel
        self._death = death

    def play(self, chains: list[list[Link]], listener: Listener) -> None:
        from joblib import delayed

        # Handing out no more than `concurrency` at once is what holds a larger cluster to it.
        parallel = self._parallel(pre_dispatch=self._concurrency, batch_size=1, return_as="generator_unordered")
        wanted = takewhile(lambda _: self._job.path.exists(), chains)
        try:
            for tally in parallel(delayed(play_for)(self._job, chain) for chain in wanted):
                tally.pass_on(listener)
        except self._death as error:
            raise WorkerDiedError(" ".join(str(error).split())) from None
        except (CancelledError, OSError) as error:
            raise ClusterLostError(f"The connection to the workers was lost: {error}") from None

    def stop(self) -> None:
        self._job.withdraw()


@contextmanager
def backend_for(worker: Worker) -> Iterator[Backend]:
    """Only threads play on `worker` itself. Other processes each make one like it."""
    runner = worker.prepared.runner
    if runner.backend == "threads":
        yield Threads(worker)
        return
    with posted(worker.prepared, worker.folder) as job:
        if runner.backend == "processes":
            from joblib import Parallel  # which would delay the first call of a run in threads
            from joblib.externals.loky.process_executor import TerminatedWorkerError

            # With n_jobs=1, joblib would play in this process.
            in_processes = partial(Parallel, max(2, runner.concurrency), "loky", initializer=behave_as_child)
            yield _Remote(job, runner.concurrency, in_processes, TerminatedWorkerError)
        else:
            from goalgraph.runner.cluster import KilledWorker, parallel_on_cluster

            with parallel_on_cluster(runner, job) as parallel:
                yield _Remote(job, runner.concurrency, parallel, KilledWorker)


def concurrency_within_limit(concurrency: int, servers: int) -> int:
    """Raise the soft limit if it is tight. Where the hard one is too, fewer sessions may be played at once."""
    if sys.platform == "win32":
        return concurrency
    import resource

    a_session = 2 + 3 * servers  # its journal, a file of the subject's, and libcurl's for a connection to each
    soft, hard = (sys.maxsize if each < 0 else each for each in resource.getrlimit(resource.RLIMIT_NOFILE))
    wanted = min(hard, _OF_OUR_OWN + _HEADROOM * a_session * concurrency)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    return max(1, min(concurrency, (max(soft, wanted) - _OF_OUR_OWN) // a_session))
