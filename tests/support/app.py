"""The real `goalgraph serve`, in a process of its own on loopback."""

import os
import re
import subprocess
import sys
import threading

import httpx


class Served:
    """It runs in `folder`, with no key in its environment unless `env` gives one."""

    def __init__(self, folder, *words, env=None):
        own = {name: value for name, value in os.environ.items() if not name.endswith(("_API_KEY", "_TOKEN"))}
        port = () if "--port" in words else ("--port", "0")
        self.process = subprocess.Popen(
            [sys.executable, "-m", "goalgraph", "serve", *port, *words],
            cwd=folder,
            env=own | (env or {}),
            stderr=subprocess.PIPE,
            text=True,
        )
        self.first_line = self.process.stderr.readline()
        found = re.search(r"GoalGraph is at (http://[^/]+)", self.first_line)
        if not found:
            raise RuntimeError(self.first_line + self.process.communicate()[1])
        self.url = found[1]
        self._said = []
        self._reader = threading.Thread(target=self._said.extend, args=(self.process.stderr,), daemon=True)
        self._reader.start()

    def client(self, **options):
        """With cookies of its own, and so a chat of its own."""
        return httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=False, **options)

    def kill(self):
        """As `kill -9` does. Returns what it wrote to standard error after its first line."""
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stderr.close()
        return "".join(self._said)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
