"""A chat's cap on cost. The server's every reply has 11 tokens in."""

import pytest

from goalgraph.errors import RunError
from goalgraph.web.chats.settings.table import updated
from goalgraph.web.chats.turns import generate
from support.api import LIGHT

DEAR = ["actor.input_price=500000", "actor.output_price=0"]  # so a call costs $5.50


def play(workspace, chat):
    chat.submit("", 1, rapid=None)
    generate(workspace, chat, None).result()


def test_the_cap_holds_over_undo_and_restarts_until_it_is_raised(start, server):
    words = [LIGHT, *server.overrides, *DEAR, "aim_system=off"]
    workspace = start(*words)
    chat = workspace.create(workspace.starter)
    for _ in range(2):
        play(workspace, chat)
        chat.undo()
    workspace = start(*words)
    chat = workspace.chat(chat.id)
    with pytest.raises(RunError, match=r"spent \$11.00, which reaches its cap of \$10.00"):
        play(workspace, chat)
    assert len(server.requests) == 2
    play(workspace, workspace.create(workspace.starter))
    chat.edit(lambda setup: updated(setup, {"max_cost": 12}, workspace.resolver))
    play(workspace, chat)
    with pytest.raises(RunError, match=r"cap of \$12.00"):
        play(workspace, chat)
    chat.edit(lambda setup: updated(setup, {"model": "scripted/random"}, workspace.resolver))
    play(workspace, chat)


def test_a_turn_that_has_paid_is_finished_and_a_chat_with_no_count_has_spent_what_its_turns_say(start, server):
    words = [LIGHT, *server.overrides, *DEAR, "runner.max_cost=1"]
    workspace = start(*words)
    chat = workspace.create(workspace.starter)
    play(workspace, chat)
    assert len(server.requests) > 1
    (chat.folder / "spent.json").unlink()
    workspace = start(*words)
    with pytest.raises(RunError, match=rf"spent \${5.5 * len(server.requests):.2f}, .* cap of \$1.00"):
        play(workspace, workspace.chat(chat.id))
