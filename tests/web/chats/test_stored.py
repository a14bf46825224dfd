"""What a chat leaves on the disk, and what it makes of that later."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph.errors import RunError
from goalgraph.web.chats.run_data import calls_of, run_rows
from goalgraph.web.chats.storage.changes import apply_changes, changes_between
from goalgraph.web.chats.turns import generate
from support.api import LIGHT
from support.lab import REPO

KEYS = st.sampled_from(["a", "b", "c", ""])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, "x"]), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)


def play(workspace, chat, turns):
    chat.submit("", turns, rapid=None)
    while turn := generate(workspace, chat, None):
        turn.result()


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES))
def test_the_changes_between_two_states_lead_from_one_to_the_other_keys_in_order(old, new):
    apply_changes(old, json.loads(json.dumps(changes_between(old, new))))
    assert json.dumps(old) == json.dumps(new)


def test_a_late_turn_takes_no_more_room_than_an_early_one(start):
    workspace = start(LIGHT, "persistence=1", "patience=1", "context_window=2")
    chat = workspace.create(workspace.starter)
    play(workspace, chat, 80)
    sizes = list(map(len, (chat.folder / "steps.jsonl").read_bytes().splitlines()))
    assert len(chat.graph_of("Mara").network) > 15
    assert sum(sizes[-20:]) < 1.25 * sum(sizes[2:22])


def test_a_line_that_was_cut_short_is_dropped_and_written_over(start):
    workspace = start(LIGHT)
    chat = workspace.create(workspace.starter)
    play(workspace, chat, 3)
    steps = chat.folder / "steps.jsonl"
    steps.write_bytes(steps.read_bytes()[:-40])
    workspace = start(LIGHT)
    play(workspace, workspace.chat(chat.id), 2)
    assert [row["turn"] for row in run_rows(start().chat(chat.id), all_runs=True)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("old", "new", "words"), [('"format": 1', '"format": 2', "newer format. Upgrade"), ('"agents"', "", "is damaged")]
)
def test_a_chat_that_cannot_be_read_says_so_hides_no_other_and_can_be_deleted(start, old, new, words):
    workspace = start()
    good, bad = workspace.create(workspace.starter), workspace.create(workspace.starter)
    (bad.folder / "chat.json").write_text((bad.folder / "chat.json").read_text().replace(old, new))
    workspace = start()
    with pytest.raises(RunError, match=words):
        workspace.chat(bad.id)
    assert {each.session_id: bool(each.error) for each in workspace.summaries()} == {good.id: False, bad.id: True}
    workspace.delete(bad.id)
    assert not bad.folder.exists()


def test_a_store_of_format_1_opens_whole_and_carries_on_whatever_its_prompts_were(start, lab):
    shutil.copytree(REPO / "tests" / "samples" / "app_format_1", lab.path / "mlruns" / "app")
    workspace = start()
    [summary], [preset], saved = workspace.summaries(), workspace.presets.all().values(), workspace.graphs.all()[0]
    assert (summary.chat_name, preset.agent_name, saved.name) == ("Sample", "Ann", "Sample graph")
    assert len(workspace.graphs.read(saved.graph_id).network) == saved.nodes > 1
    chat = workspace.chat(summary.session_id)
    assert [row["run_type"] for row in run_rows(chat, all_runs=True)] == ["chat", "constraints"]
    assert [call.role for call in calls_of(chat, 1)] == ["judge", "actor", "judge"]
    for journal in (chat.folder / "journals").iterdir():
        journal.write_text(journal.read_text().replace("You are", "You were once"))
    play(workspace, chat, 1)
    first_move = run_rows(chat, all_runs=True)[1]["keeper_move"]
    assert any(first_move in json.dumps(call.messages) for call in calls_of(chat, 3))
