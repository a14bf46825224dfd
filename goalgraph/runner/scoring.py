"""Runs a session's scorers once its subject has ended. Their entries follow its `end`, each with its scorer's name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from inspect import isawaitable
from pathlib import Path, PurePath
from typing import Any

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed
from goalgraph.errors import BadInputError, RunError, hint
from goalgraph.plan.checks import check_scores
from goalgraph.plan.plan import Plan
from goalgraph.runtime.arguments import plain_columns
from goalgraph.runtime.branch import Branch, Live
from goalgraph.runtime.folders import FolderGoneError
from goalgraph.runtime.guards import Halt
from goalgraph.runtime.journal import BY_REQUEST, common_length, is_repeatable, reply_from_json
from goalgraph.runtime.play import LOST, Ending, ending_of, record_failure
from goalgraph.runtime.replay import Replay
from goalgraph.runtime.session import JournalledSession, SessionSpec, Shared
from goalgraph.scorers.score import BuiltIn, Score, Scorer
from goalgraph.session import CommandResult, Json, Reply, Session, plain
from goalgraph.store.calls import Flaw, flaw_of
from goalgraph.store.scores import attempts_in, edition_in

Scores = Callable[["Blind"], Any]  # gives the fields of a `score` entry


class Blind:
    """The `ScorerSession`. `flaws` has that of each request's last reply, and `role` is the last that it asked."""

    def __init__(self, session: Session, plan: Plan, played: list[Json], open_model: Callable[[str], None]) -> None:
        self._session, self._plan, self._played, self._open_model = session, plan, played, open_model
        self.item, self.rng, self.step, self.nearest = session.item, session.rng, session.step, session.nearest
        self.role = ""
        self.flaws: dict[str, tuple[Flaw | None, str]] = {}

    def __getattr__(self, name: str) -> Any:
        blind = " A scorer sees neither the arm nor its settings." * (name in ("arm", "config"))
        raise AttributeError(f"A scorer's session has no '{name}'.{blind}")

    @property
    def folder(self) -> Path:
        return self._session.folder

    def transcript(self, role: str = "actor") -> list[Json]:
        if role not in (roles := {each for arm in self._plan.arms for each in self._plan.roles_of(arm)}):
            raise ValueError(f"there is no role '{role}'. {hint(str(role), roles)}")
        return plain(list(_conversation(self._played, role)))  # type: ignore[no-any-return]

    def ask(self, role: str, messages: Any, **options: Any) -> Reply:
        return self._seen(role, messages, options, self._session.ask(self._allowed(role), messages, **options))

    async def ask_async(self, role: str, messages: Any, **options: Any) -> Reply:
        reply = await self._session.ask_async(self._allowed(role), messages, **options)
        return self._seen(role, messages, options, reply)

    def run(
        self,
        argv: Sequence[str | PurePath],
        env: Mapping[str, str | PurePath] | None = None,
        timeout: float | None = None,
        roles: Sequence[str] = (),
    ) -> CommandResult:
        return self._session.run(argv, env, timeout, list(map(self._allowed, roles)))

    def lose(self, reason: str) -> None:
        self._session.lose(reason)

    def last_flaw(self) -> list[str]:
        """And its role, where the reply could not be used."""
        flaw, role = list(self.flaws.values())[-1]
        return [flaw or "unusable", role]

    def _allowed(self, role: str) -> str:
        if fault := self._plan.fault_as_scorer(role):
            raise Halt(ValueError(f"it {fault}"))
        self._open_model(role)
        self.role = role
        return role

    def _seen(self, role: str, messages: Any, options: Json, reply: Reply) -> Reply:
        fits = options.get("schema") is None or reply.data is not None or bool(reply.tool_calls)
        self.flaws[repr(messages)] = flaw_of(reply, fits, options), role
        return reply


def _conversation(played: list[Json], role: str) -> Iterator[Json]:
    """Each message once, though every prompt repeats those before it."""
    last: list[Json] = []
    for call in played:
        if call["kind"] == "call" and call["asked"]["role"] == role and not call.get("abandoned"):
            messages = call["asked"]["messages"]
            goes_on = bool(last) and common_length(messages, last) == len(last) < len(messages)
            known = len(last) + (messages[len(last)]["role"] == "assistant") if goes_on else 0
            yield from messages[known:]
            yield replace(reply_from_json(call["reply"]), carried=None).message
            last = messages


class _AsItStands(dict[str, Any]):
    """The outcomes of a session that a limit ended before it could return them."""

    def __missing__(self, name: str) -> None:
        return None


@dataclass(frozen=True)
class Scoring:
    """One session's. `played` are the entries of its subject, and `entries` those of its scorers so far."""

    plan: Plan
    spec: SessionSpec
    played: list[Json]
    entries: list[Json]

    @property
    def outcomes(self) -> Json:
        outcomes: Json = plain(self.played[-1]["outcomes"], infinite=True)
        return _AsItStands(outcomes) if any(each["kind"] == "limit" for each in self.played) else outcomes

    def score(self, scorers: Mapping[str, Scorer], due: Sequence[str], live: Live) -> Iterator[Ending]:
        """One that fails does not keep the others from their turn."""
        given = {
            each["scorer"]: each["values"]
            for each in self.entries
            if each["kind"] == "score" and self.plan.is_current(*edition_in(each))
        }
        for name in due:
            scores = partial(self._checked, name, scorers[name], given)
            yield (ending := self.attempt(name, scores, live, is_trusted=isinstance(scorers[name], BuiltIn)))
            given |= {name: ending.outcomes["values"]} if ending.outcomes else {}

    def attempt(self, name: str, scores: Scores, live: Live | None, *, is_trusted: bool = False) -> Ending:
        """The ending's `outcomes` are the `score` entry. Without `live`, it only replays."""
        edition = self.plan.scorers[name].edition
        if live is not None:
            journal, watchdog = live.journal.tagged(scorer=name, edition=edition), live.watchdog
            live = replace(
                live, journal=journal, outbox=None, watchdog=None if is_trusted else watchdog and watchdog.anew()
            )
        ending = ending_of(self.spec.assignment, partial(self._run, name, scores, live), f"The scorer '{name}'")
        if isinstance(ending.error, FolderGoneError):
            if live and live.watcher:
                live.watcher.tell(f"The scorer '{name}' gives some sessions no value. {ending.error}")
            ending = Ending(
                ending.assignment, "finished", outcomes={"values": {}, "reasons": {name: str(ending.error)}}
            )
        if live is not None:
            record_failure(ending, live.journal, self.plan.attempts)
            if ending.outcomes is not None:
                live.journal.write("score", **ending.outcomes)
        used = attempts_in(self.entries)[name, edition] + (ending.state in ("lost", "rejected"))
        reason = f"the scorer '{name}': {ending.reason}" if ending.state in LOST else ending.reason
        return replace(
            ending, attempts=self.plan.attempts if ending.state == "refused" else used, reason=reason, scorer=name
        )

    def replay_failures(self, scorers: Mapping[str, Scores]) -> Iterator[Ending]:
        """Of each that has scored the session as it is now, with nothing but what its journal holds."""
        for score in (each for each in self.entries if each["kind"] == "score" and each["values"]):
            name, own = score["scorer"], [each for each in self.entries if edition_in(each) == edition_in(score)]
            if name in scorers and self.plan.scorers[name].edition == score["edition"] and is_repeatable(own):
                ending = self.attempt(name, scorers[name], None)
                if ending.state == "crashed":
                    yield ending
                elif (now := (ending.outcomes or {}).get("values")) != score["values"]:
                    what = f"now gives {now}" if now else "now asks what its journal lacks"
                    reason = (
                        f"The scorer '{name}' gave {self.spec.assignment.session_id} {score['values']}, and {what}."
                    )
                    yield Ending(self.spec.assignment, "diverged", reason)

    def of_session(self, name: str, scorer: Scorer) -> Scores:
        return partial(self._checked, name, scorer, None)

    def _run(self, name: str, scores: Scores, live: Live | None) -> Json:
        seed = derive_seed(self.spec.assignment.seed, "scorer", name)
        branch = Branch(Replay([*self._reusable(name), _BY_REQUEST], frozenset()), live, seed, None)

        def open_model(role: str) -> None:
            """A run that only scores has opened none but those that our judges ask."""
            with branch.unscorable():
                try:
                    if live and self.spec.models:
                        live.gateway.open(self.spec.models[role])
                except BadInputError as error:
                    raise RunError(str(error)) from None

        spec = replace(self.spec, subject=lambda session: scores(Blind(session, self.plan, self.played, open_model)))
        with ExitStack() as resources:
            fields: Json = JournalledSession(spec, branch, Shared(resources)).play_subject()
        return fields

    def _reusable(self, name: str) -> Iterator[Json]:
        """Its own entries first. Nor does it pay again for what a replaced scorer asked the same models."""
        own = name, self.plan.scorers[name].edition
        yield from (each for each in self.entries if edition_in(each) == own)
        for entry in (each for each in self.entries if each["kind"] == "call"):
            is_same_model = entry["edition"].partition("-")[2] == own[1].partition("-")[2]
            if is_same_model and not self.plan.is_current(*edition_in(entry)):
                yield entry

    def _checked(self, name: str, scorer: Scorer, others: Mapping[str, Json] | None, session: Blind) -> Any:
        outcomes = self.outcomes

        def checked(given: Any) -> Json:
            fields = _score_fields(name, given, session, is_ours=isinstance(scorer, BuiltIn))
            if isinstance(outcomes, _AsItStands):  # the limit is the plan's own rule, and no artefact
                fields["flaws"] = {key: each for key, each in fields["flaws"].items() if each[0] != "unreadable"}
            if others is not None:
                check_scores({**others, name: fields["values"]}, self.outcomes, self.plan)
            return {key: value for key, value in fields.items() if value or key == "values"}

        async def awaited(given: Any) -> Json:
            return checked(await given)

        given = scorer(session, outcomes)
        return awaited(given) if isawaitable(given) else checked(given)


_BY_REQUEST = {"kind": BY_REQUEST, "cause": "scorer"}


def _score_fields(name: str, given: Any, session: Blind, *, is_ours: bool) -> Json:
    several = given if isinstance(given, Mapping) else {name: given}
    scores = {key: each if isinstance(each, Score) else Score(each) for key, each in several.items()}
    values = plain_columns({key: each.value for key, each in scores.items()}, {})
    of_replies = next(([flaw, role] for flaw, role in session.flaws.values() if flaw), None)
    flaws = {}
    for key, each in scores.items():
        if not each.extracted:
            flaws[key] = ["unreadable", "actor"]
        elif is_ours and each.value is None and session.flaws:  # our judge mends any other by asking again
            flaws[key] = session.last_flaw()
        elif of_replies and not is_ours:
            flaws[key] = of_replies
    reasons = {key: redact(str(each.reason)) for key, each in scores.items() if each.reason}
    return {"values": values, "reasons": reasons, "flaws": flaws, "role": session.role}


def gravest(first: Ending, others: Iterable[Ending], plan: Plan) -> Ending:
    """What stops the run, at once. Or else a crash; a loss that is to be tried again; or one for good."""
    endings = [first]
    for ending in others:
        if ending.state in ("stopped", "failed"):
            return ending
        endings.append(ending)
    lost = [each for each in endings if each.state in LOST]
    crashed = [each for each in endings if each.state == "crashed"]
    return [*crashed, *(each for each in lost if each.attempts < plan.attempts), *lost, first][0]
