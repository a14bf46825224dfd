"""Keeps a run within the number of files that a process may have open."""

import sys

_OF_OUR_OWN = 64  # libraries, locks and logs
_HEADROOM = 4  # for parallel branches, and the subject's own files


def concurrency_within_limit(concurrency: int, servers: int) -> int:
    """Raise the soft limit if it is tight. Where the hard one is too, fewer sessions may be played at once."""
    if sys.platform == "win32":
        return concurrency
    import resource

    a_session = 2 + servers  # its journal, a file of the subject's, and a connection to each
    soft, hard = (sys.maxsize if each < 0 else each for each in resource.getrlimit(resource.RLIMIT_NOFILE))
    wanted = min(hard, _OF_OUR_OWN + _HEADROOM * a_session * concurrency)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    return max(1, min(concurrency, (max(soft, wanted) - _OF_OUR_OWN) // a_session))
