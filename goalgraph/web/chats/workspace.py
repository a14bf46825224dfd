"""Everything that the app keeps in a store: its chats and its two libraries."""

import secrets
import shutil
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from goalgraph.errors import RunError
from goalgraph.store.folder import claim
from goalgraph.web.chats.chat import SETUP_FILE, STEPS_FILE, Chat
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.log import Log
from goalgraph.web.chats.settings.defaults import Defaults
from goalgraph.web.chats.settings.resolver import Resolver, starter_setup
from goalgraph.web.chats.settings.servers import with_servers
from goalgraph.web.chats.storage.files import find, is_id, new_id, read_record, unreadable_records, write_record
from goalgraph.web.chats.storage.libraries import Presets, SavedGraphs
from goalgraph.web.chats.storage.records import ChatSetup, StoredPreset
from goalgraph.web.chats.switchboard import Switchboard

_CHATS_KEPT_OPEN = 32


@dataclass(frozen=True)
class ChatSummary:
    """`error` says why the chat cannot be opened."""

    session_id: str
    chat_name: str
    updated: float
    chat_mode: str = ""
    task: str = ""
    agents: list[str] = field(default_factory=list)
    error: str | None = None


class Workspace:
    def __init__(self, defaults: Defaults) -> None:
        folder = defaults.store / "app"
        self.defaults = defaults
        self.store = defaults.store
        self.log = Log()
        self.resolver = Resolver(defaults)
        self.starter = starter_setup(self.resolver)
        self.switchboard = Switchboard(defaults.runner)
        self._presets_folder = folder / "presets"
        self.presets = Presets(self._presets_folder, self.log)
        self.graphs = SavedGraphs(folder / "graphs", self.log)
        self._folder = folder / "chats"
        self._lock = Lock()
        # While anything uses a chat, it is the only object of that chat.
        self._open: WeakValueDictionary[str, Chat] = WeakValueDictionary()
        self._recent: deque[Chat] = deque(maxlen=_CHATS_KEPT_OPEN)
        # Of a chat that did not open, when it had last changed and why. A list that read every step would be slow.
        self._damaged: dict[str, tuple[float, str]] = {}
        # Two apps would each write over the other's chats.
        taken = f"Another app is using {self.store}. End it, or give this one store=FOLDER."
        self._claim = claim(folder / "app.lock", self.store, taken)

    def chat(self, chat_id: str) -> Chat:
        with self._lock:
            chat = self._open.get(chat_id) or self._read(self._find(chat_id))
            self._open[chat_id] = chat
            with suppress(ValueError):
                self._recent.remove(chat)
            self._recent.append(chat)
            return chat

    def create(self, setup: ChatSetup) -> Chat:
        chat_id = new_id()
        setup = with_servers(setup.with_(seed=secrets.randbits(52)), self.resolver.catalogue)
        write_record(self._folder / chat_id / SETUP_FILE, setup)
        self.log.note(f"chat {chat_id}: created")
        return self.chat(chat_id)

    def duplicate(self, chat: Chat) -> Chat:
        """The copy shares nothing with it. A turn that is under way is not copied."""
        folder = self._folder / new_id()
        with chat.held() as story:
            (folder / "journals").mkdir(parents=True)
            journals = [chat.journal(step.turn.journal) for step in story.steps if step.turn]
            for path in filter(Path.exists, [chat.folder / STEPS_FILE, *journals]):
                shutil.copyfile(path, folder / path.relative_to(chat.folder))
            if chat.files.is_dir():
                shutil.copytree(
                    chat.files, folder / chat.files.relative_to(chat.folder), ignore=shutil.ignore_patterns(".*")
                )
            setup = story.setup.with_(chat_name=f"{story.setup.chat_name[:110]} (copy)", playing=None)
            write_record(folder / SETUP_FILE, setup)  # last, so that a listed chat is whole
        return self.chat(folder.name)

    def delete(self, chat_id: str) -> None:
        """It need not open, so a damaged chat can be deleted too."""
        with self._lock:
            folder = self._find(chat_id)
            if chat := self._open.pop(chat_id, None):
                with chat.held():
                    chat.drop_pending()
                    chat.deleted = True
            (folder / SETUP_FILE).unlink()
        shutil.rmtree(folder, ignore_errors=True)
        self.log.note(f"chat {chat_id}: deleted")

    def summaries(self) -> list[ChatSummary]:
        """The latest first."""
        found = []
        for path in self._folder.glob(f"*/{SETUP_FILE}"):
            with suppress(FileNotFoundError, NotFoundError):  # deleted meanwhile
                found += [self._summary(path.parent)] if is_id(path.parent.name) else []
        return sorted(found, key=lambda each: -each.updated)

    def unreadable_presets(self) -> dict[str, str]:
        """By id, why each cannot be read."""
        return unreadable_records(self._presets_folder, StoredPreset)

    def stop_turns(self) -> None:
        """Drops the turns that are under way. They are still due when the app starts again."""
        with self._lock:
            for chat in list(self._open.values()):
                chat.drop_pending()

    def close(self) -> None:
        self.stop_turns()
        self.switchboard.gateway.close()
        self._claim.release()

    def _find(self, chat_id: str) -> Path:
        return find(self._folder, chat_id, f"/{SETUP_FILE}", "chat").parent

    def _read(self, folder: Path) -> Chat:
        self._damaged.pop(folder.name, None)
        try:
            return Chat(folder, self.resolver)
        except RunError as error:
            self._damaged[folder.name] = _last_change(folder), str(error)
            raise

    def _summary(self, folder: Path) -> ChatSummary:
        chat_id, updated = folder.name, _last_change(folder)
        try:
            setup = read_record(folder / SETUP_FILE, ChatSetup)
        except RunError as error:
            return ChatSummary(chat_id, "Unreadable chat", updated, error=str(error))
        task, names = self.resolver.run_settings(setup.run_settings)["task"], [each.agent_name for each in setup.agents]
        as_of, damage = self._damaged.get(chat_id, (None, None))
        damage = damage if as_of == updated else None  # it may have been restored
        return ChatSummary(chat_id, setup.chat_name, updated, setup.chat_mode, str(task), names, damage)


def _last_change(folder: Path) -> float:
    return max(each.stat().st_mtime for each in (folder / SETUP_FILE, *folder.glob(STEPS_FILE)))
