"""In Chromium: a study file that is made from a chat sends each agent's notes where the chat sent them."""

from goalgraph.agent.ceilings import most_calls
from goalgraph.agent.settings import AgentSettings
from support.browser import button, downloaded, visiting
from support.server import schema_of, seeded_reply


def note_takers(requests):
    """The models that were asked to take in each agent's line. Mara hears Tom's, and Tom hears Mara's."""
    notes = [each for each in requests if "summary" in schema_of(each)["properties"]]
    return {(name, each["model"]) for each in notes for name in ("Mara", "Tom") if f"{name}: " in str(each["messages"])}


def test_an_agents_notes_go_to_its_own_model_in_the_chat_and_in_its_study_file(browser, served, api, lab, monkeypatch):
    served.models.respond = seeded_reply
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    api.set(aim_system=False, observation_memory="summary", context_window=1)
    api.post("/save_agent_settings", agent_id="Mara", model="hers")
    chat = api.play(3)
    assert note_takers(served.models.requests) == {("Tom", "hers"), ("Mara", "x")}
    with visiting(browser, served.url) as page:
        page.goto(f"/?chat={chat['session_id']}")
        page.get_by_role("tab", name="Decision Graph").click()
        source = downloaded(page, button(page, "Make a study file")).path().read_text(encoding="utf-8")
    lab.write("studies/notes.py", "").write_text(source, encoding="utf-8")
    served.models.requests.clear()
    ran = lab.command("run", "notes", "replicates=1")
    assert note_takers(served.models.requests) == {("Tom", "hers"), ("Mara", "x")}, ran.err


def test_the_ceiling_counts_an_agents_notes_at_its_own_model():
    agents = {"Ann": {"goal": "Buy.", "role": "buyer"}, "Bob": {"goal": "Sell."}}
    without, noting = (
        most_calls(AgentSettings(task="chat", agents=agents, max_turns=4, observation_memory=memory))
        for memory in ("none", "summary")
    )
    assert noting["buyer"] >= without["buyer"] + 2
    assert noting["actor"] == without["actor"]
