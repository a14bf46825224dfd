"""Find a hidden fault by running checks, then repair it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from goalgraph.agent.tasks.language.assertions import affirmed, is_tentative, sentences
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task


@dataclass(frozen=True)
class _Action:
    """A check that finds a problem if the fault is one of `faults`, or the repair of one fault."""

    name: str
    faults: tuple[str, ...]
    alias: str

    @property
    def is_repair(self) -> bool:
        return not self.name.startswith("check_")


# The solver runs the checks in this order.
_CHECKS = (
    _Action("check_billing", ("card_expired", "account_suspended"), r"bill(?:ing|s)?|invoices?|account"),
    _Action("check_network", ("router_offline", "dns_misconfigured"), r"network|connection|internet|wi-?fi"),
    _Action("check_device", ("cache_corrupt", "app_outdated"), r"device|phone|tablet|laptop"),
    _Action("check_service", ("regional_outage",), r"service|outages?|status page"),
    _Action("check_card_expiry", ("card_expired",), r"card|expiry"),
    _Action("check_router_lights", ("router_offline",), r"router|lights"),
    _Action("check_app_version", ("app_outdated",), r"version|app (?:is )?(?:up to date|outdated)"),
)
_THE = r"(?:ing)? (?:the |your |their |my )?"
_REPAIRS = (
    _Action("update_payment", ("card_expired",), rf"(?:updat|replac|chang)e?{_THE}(?:payment|card)"),
    _Action("reinstate_account", ("account_suspended",), rf"(?:reinstat|reactivat|unsuspend)e?{_THE}account"),
    _Action("reboot_router", ("router_offline",), rf"(?:reboot|restart|resett?){_THE}router"),
    _Action("reset_dns", ("dns_misconfigured",), rf"(?:resett?|flush|fix){_THE}dns"),
    _Action("clear_cache", ("cache_corrupt",), rf"(?:clear|empty|flush){_THE}(?:app )?cache"),
    _Action("update_app", ("app_outdated",), rf"(?:updat|upgrad|reinstall)e?{_THE}app"),
    _Action("await_restore", ("regional_outage",), rf"wait(?:ing)? (?:for|out){_THE}(?:service|outage|restor\w+)"),
)
_ACTIONS = {action.name: action for action in (*_CHECKS, *_REPAIRS)}
_FAULTS = tuple(repair.faults[0] for repair in _REPAIRS)
_REQUEST = re.compile(r"^(?:can|could|would|will) you\b([^?]*)\?*")
_FAILURES_ALLOWED = 2
_FOUND, _CLEAR = "found a problem", "found nothing wrong"


class Troubleshoot(Task):
    """Find a hidden fault by running checks, then repair it."""

    rules = _FAULTS
    form = MoveForm(
        name="action",
        pattern=f"^({'|'.join(_ACTIONS)})$",
        prompt="Name one check that you have not run yet, or the repair if only one fault is left.",
    )
    claim_help = "Give the name of the one fault that you suspect, as it is listed."

    def __init__(self, setup: Setup) -> None:
        self._fault = setup.rule
        self._results: dict[_Action, str] = {}
        self._ruled_out_by: dict[str, str] = {}
        self._failures = 0
        self._fixed = False
        self.goal = _goal(setup.shuffled(_FAULTS))
        self.opening = "A customer's video app will not play anything. Which check do you run first?"

    def answer(self, play: Play) -> Answer:
        if self._failures == _FAILURES_ALLOWED:
            return Answer("The customer has left.", None, "no_move", over=True)
        actions = self._actions_in(play.message)
        if not actions:
            return Answer("I found no action. Name one check or one repair from the list.", None, "no_move")
        action, move = actions[0], ", ".join(each.name for each in actions)
        if len(actions) > 1:
            return Answer("Nothing was done. Name only one action in a turn.", move, "rejected")
        if self._fixed:
            return Answer("The app works now, so there is nothing more to do.", move, "rejected")
        if action in self._results:
            text = f"You have done that already: {self._results[action]}. {self._standing()}"
            return Answer(text, move, "rejected", refuted=True, retread=True)
        if action.is_repair and not self._results:
            return Answer("Nothing was done. Run a check before any repair.", move, "rejected")
        return self._repair(action) if action.is_repair else self._check(action)

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        shown = " ".join(line.text for line in conversation)
        live = set(_FAULTS)
        for check in _CHECKS:
            if f"{check.name} {_FOUND}" in shown:
                live &= set(check.faults)
            elif f"{check.name} {_CLEAR}" in shown:
                live -= set(check.faults)
        useful = [check for check in _CHECKS if 0 < len(live.intersection(check.faults)) < len(live)]
        repair = next(repair for repair in _REPAIRS if repair.faults[0] in live)
        return Play((useful[0] if useful else repair).name, claim=repair.faults[0])

    def check_claim(self, claim: str) -> ClaimCheck | None:
        named = _names_in(" ".join(map(affirmed, sentences(claim))), _FAULTS)
        if len(named) != 1:
            return None
        if named[0] in self._ruled_out_by:
            return ClaimCheck(contradiction=self._ruled_out_by[named[0]])
        return ClaimCheck(holdout_accuracy=round(len(self._ruled_out_by) / (len(_FAULTS) - 1), 3))

    def refutation_of(self, message: str) -> str | None:
        actions = self._actions_in(message)
        if len(actions) != 1 or actions[0] not in self._results or self._fixed:
            return None
        return f"You have done that already: {self._results[actions[0]]}."

    def _actions_in(self, message: str) -> list[_Action]:
        """An action that was done before is taken for a recap if the message also has a new one."""
        actions = find_actions(message)
        return [action for action in actions if action not in self._results] or actions[-1:]

    def _check(self, check: _Action) -> Answer:
        result = f"{check.name} {_FOUND if self._fault in check.faults else _CLEAR}"
        if self._learn(check, result):
            text = f"{result}. {self._standing()}"
            return Answer(text, check.name, "accepted", advanced=True, next_aim=self._next_aim())
        return Answer(
            f"{result}, which rules out nothing new. {self._standing()}", check.name, "rejected", refuted=True
        )

    def _repair(self, repair: _Action) -> Answer:
        if self._fault in repair.faults:
            self._learn(repair, f"{repair.name} worked")
            self._fixed = True
            return Answer(
                f"{repair.name} worked. The app plays again.", repair.name, "accepted", advanced=True, solved=True
            )
        result = f"{repair.name} did not help"
        narrowed = self._learn(repair, result)
        self._failures += 1
        if self._failures == _FAILURES_ALLOWED:
            return Answer(f"{result}, and the customer has left.", repair.name, "rejected", refuted=True, over=True)
        return Answer(
            f"{result}. {self._standing()} One more failed repair ends the game.",
            repair.name,
            "rejected",
            advanced=narrowed,
            refuted=not narrowed,
            next_aim=self._next_aim() if narrowed else "",
        )

    def _learn(self, action: _Action, result: str) -> bool:
        """Record a result, and say whether it ruled out a fault."""
        self._results[action] = result
        hit = self._fault in action.faults
        gone = [fault for fault in _FAULTS if (fault in action.faults) != hit and fault not in self._ruled_out_by]
        self._ruled_out_by.update(dict.fromkeys(gone, result))
        return bool(gone)

    @property
    def _left(self) -> int:
        return len(_FAULTS) - len(self._ruled_out_by)

    def _standing(self) -> str:
        return f"Faults still possible: {self._left}."

    def _next_aim(self) -> str:
        return f"Tell apart the {self._left} faults that are left." if self._left > 1 else "Repair the one fault left."


def find_actions(message: str) -> list[_Action]:
    """The actions that a message calls for: by name if it names any, else by description."""
    named: list[_Action] = []
    described: list[_Action] = []
    for asked in sentences(message):
        sentence = _REQUEST.sub(r"\1", asked)
        text = affirmed(sentence)
        # A question is a natural way to run a check, but a repair can lose the game and has to be meant.
        barred = _REPAIRS if is_tentative(sentence) else ()
        named += [_ACTIONS[name] for name in _names_in(text, _ACTIONS) if _ACTIONS[name] not in barred]
        described += [action for action in _described_in(text) if action not in barred]
    return list(dict.fromkeys(named or described))


def _described_in(text: str) -> list[_Action]:
    """Repairs come first, since "reboot the router" also has the word that stands for a check."""
    repairs, checks = (
        [each for each in kind if re.search(rf"\b(?:{each.alias})\b", text)] for kind in (_REPAIRS, _CHECKS)
    )
    return repairs or checks


def _names_in(text: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(rf"\b{name.replace('_', '[ _-]')}\b", text)]


def _goal(faults: Sequence[str]) -> str:
    def actions(fault: str, kind: Sequence[_Action]) -> str:
        return " and ".join(action.name for action in kind if fault in action.faults)

    return "\n".join(
        [
            "You are a support technician. Exactly one of these faults is stopping a customer's app:",
            *(f"- {fault}: shows in {actions(fault, _CHECKS)}; repair: {actions(fault, _REPAIRS)}" for fault in faults),
            "Name one check or one repair in a turn. You are told its result and how many faults are still possible. "
            f"Run a check before any repair. The right repair wins; {_FAILURES_ALLOWED} failed repairs lose the game.",
        ]
    )
