"""Another tool's logs as a source of cases. A sample's messages are read from its file when they are wanted."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from pathlib import Path

from goalgraph._util.templates import as_text
from goalgraph.errors import BadInputError, RunError
from goalgraph.web.studies.briefs import strings_in
from goalgraph.web.studies.cases import Case, Heading, Score, Scoring, Transcript, Words, has_words, question_in
from goalgraph.web.studies.messages import messages_of_chat
from goalgraph_analysis.report.wording import printable
from goalgraph_analysis.tabular.errors import TableError
from goalgraph_analysis.tabular.logs.contents import Entry, read_contents
from goalgraph_analysis.tabular.logs.transcripts import Logged, read_transcripts

_STATES = (("finished", "finished"), ("errored", "crashed"), ("unreached", "unreached"))
_MAX_SEARCHES = 4  # that are kept


class LogCases:
    """A session's id is its place among all the samples."""

    def __init__(self, paths: Sequence[Path]) -> None:
        try:
            contents = read_contents(paths)
        except TableError as error:
            raise BadInputError(_refusal(error)) from None
        self._tool, self._entries, self._scores = contents.tool, contents.entries, contents.scores
        self._stamps = {path: _stamp(path) for path in contents.paths}
        self.heading = Heading("/evals", f"Logs of {contents.tool}", "item", notes=contents.notes)
        self.arms, self.compared = contents.arms, contents.arms[:2]
        measured = (name for each in self._entries for name in each.values)
        self.outcomes = list(dict.fromkeys([*contents.scores, *measured])) or ["score"]
        self.labels = sorted({each.item for each in self._entries}, key=_naturally)
        self._cases = lru_cache(maxsize=len(self.outcomes))(self._made)
        self._found = lru_cache(maxsize=_MAX_SEARCHES)(self._search)

    def cases(self, outcome: str) -> Sequence[Case]:
        return self._cases(outcome)

    def questions(self, cases: Sequence[Case]) -> list[str]:
        return [question_in(_fields(each)) for each in self._read(self._entries_of(cases))]

    def texts(self, cases: Sequence[Case]) -> Iterator[str]:
        return map(_text, self._read(self._entries_of(cases)))

    def containing(self, words: Words) -> Set[str]:
        return self._found(words)

    def transcript(self, case: Case) -> Transcript:
        [entry] = self._entries_of([case])
        [logged] = self._read([entry])
        used = ["{:,} tokens in, {:,} out".format(*logged.tokens)] if logged.tokens else []
        used += [f"cost ${logged.cost:.4f}"] if logged.cost is not None else []
        scorings = [Scoring(each.scorer, [Score(*each[:3])], messages_of_chat(each.chat)) for each in logged.grades]
        notes = [f"In {case.arm}, this is among the samples that {entry.stopped}."] * bool(entry.stopped)
        notes += [f"The log of {case.arm} does not hold this sample."] * (not entry.places)
        failure = f"In {case.arm}: {logged.error}" if logged.error else ""
        return Transcript(_fields(logged), messages_of_chat(logged.chat), scorings, " · ".join(used), failure, notes)

    def _made(self, outcome: str) -> list[Case]:
        """A score that is only ever 0 or 1 is shown as no or yes."""
        rows, states = {label: number for number, label in enumerate(self.labels)}, dict(_STATES)
        values = [each.values.get(outcome) if each.state == "finished" else None for each in self._entries]
        if outcome in self._scores and set(values) <= {0, 1, None}:
            values = [None if each is None else bool(each) for each in values]
        return [
            Case(str(number), each.arm, rows[each.item], each.repeat, states[each.state], value, _flaws(each))
            for number, (each, value) in enumerate(zip(self._entries, values, strict=True), 1)
        ]

    def _search(self, words: Words) -> set[str]:
        texts = map(_text, self._read(self._entries))
        return {str(number) for number, text in enumerate(texts, 1) if has_words(text, words)}

    def _entries_of(self, cases: Sequence[Case]) -> list[Entry]:
        return [self._entries[int(each.id) - 1] for each in cases]

    def _read(self, entries: Sequence[Entry]) -> Iterator[Logged]:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise RunError(f"{path} has changed since it was opened. Start goalgraph serve again.")
        try:
            yield from read_transcripts(self._tool, [each.places for each in entries])
        except TableError as error:
            raise RunError(_refusal(error)) from None


def _refusal(error: TableError) -> str:
    return printable(f"{error.file}: {error}" if error.file else str(error))


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _naturally(label: str) -> str:
    """So that 2 comes before 10."""
    return re.sub(r"\d+", lambda found: found[0].zfill(20), label)


def _flaws(entry: Entry) -> tuple[str, ...]:
    return ("cut off" if "cut off" in entry.stopped else "limit",) if entry.stopped else ()


def _fields(logged: Logged) -> dict[str, str]:
    return {name: as_text(value, name) for name, value in logged.item.items()}


def _text(logged: Logged) -> str:
    said = [logged.chat, [each.explanation for each in logged.grades], logged.error]
    return "\n".join(filter(None, strings_in(said)))
