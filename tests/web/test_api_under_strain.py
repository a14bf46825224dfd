"""Many chats at once, providers that hang, and an app that is killed."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Barrier, Event

import httpx

from support.api import LIGHT, Api, Troupe, prompt_of
from support.app import Served
from support.cast import role_of
from support.lab import wait_until


def chat_of(api, number):
    """Everything in it bears its number."""
    api.post("/save_agent_settings", agent_id="Mara", agent_name=f"Mara#{number}#")
    api.post("/save_agent_settings", agent_id="Tom", agent_name=f"Tom#{number}#")
    api.set(model=f"model-{number}", run_label=f"#{number}#", graph_memory_mode="description")
    return api


def test_twenty_chats_generating_at_once_never_mix(served):
    everyone = Barrier(20, timeout=60)

    def respond(body):
        if role_of(body) == "actor":
            everyone.wait()  # so all twenty are inside a turn together, every turn
        return served.troupe(body)

    served.models.respond = respond
    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        apis = [chat_of(Api(stack.enter_context(served.client())), number) for number in range(20)]
        list(pool.map(lambda api: api.play(4), apis))
        for number, api in enumerate(apis):
            rows = api.rows()
            assert [(row["turn"], row["llm_calls"], row["model"]) for row in rows] == [
                (turn, 3, f"model-{number}") for turn in range(1, 5)
            ]
            everything = str([rows, api.get("/api/state"), api.get("/api/turns/4")])
            assert set(re.findall(r"#(\d+)#", everything)) == {str(number)}
    for body in served.models.requests:
        assert set(re.findall(r"#(\d+)#", prompt_of(body))) == {body["model"].removeprefix("model-")}


def test_stop_ends_one_chats_hung_turn_at_once_and_disturbs_no_other(served):
    release = Event()

    def respond(body):
        if body["model"] == "slow":
            release.wait(60)
        return served.troupe(body)

    served.models.respond = respond
    # More than the server has threads.
    with ExitStack() as stack, ThreadPoolExecutor(45) as pool:
        stack.callback(release.set)
        *hung, other = (Api(stack.enter_context(served.client())) for _ in range(46))
        for api in hung:
            api.set(model="slow")
            api.post("/submit", max_turns=1)
        turns = [pool.submit(api.get, "/generate") for api in hung]
        wait_until(lambda: len(served.models.requests) == 45)
        assert other.play(1)["turns"] == 1
        stopped = hung[0]
        assert stopped.get("/check_session")["generating"]
        stopped.get("/generate", 409)
        stopped.post("/delete_last_response", 409)
        stopped.post("/interrupt")
        assert (turns[0].result(30)["turns"], turns[0].result()["play"]) == (0, False)
        stopped.set(model="x")
        played = stopped.play(1)
        assert not any(turn.done() for turn in turns[1:])
        release.set()
        assert [turn.result()["turns"] for turn in turns[1:]] == [1] * 44
        assert stopped.get("/check_session")["messages"] == played["messages"]
        assert sum(body["model"] == "slow" for body in served.models.requests) == 1 + 44 * 3


def test_kill_9_loses_no_finished_turn_and_the_chats_carry_on(tmp_path, server):
    server.respond = Troupe()
    words, seen = (*server.overrides, LIGHT, "persistence=1"), {}

    def keep_playing(api):
        with suppress(httpx.TransportError):
            while True:
                chat = api.get("/generate")
                seen[chat["session_id"]] = chat

    with Served(tmp_path, *words) as app, ExitStack() as stack, ThreadPoolExecutor(5) as pool:
        apis = [chat_of(Api(stack.enter_context(app.client())), number) for number in range(5)]
        for api in apis:
            api.post("/submit", max_turns=10_000)
        players = [pool.submit(keep_playing, api) for api in apis]
        try:
            wait_until(lambda: len(seen) == 5 and min(chat["turns"] for chat in list(seen.values())) >= 3)
        finally:
            app.kill()
        for player in players:
            player.result()
    with Served(tmp_path, *words) as app, app.client() as http:
        api = Api(http)
        for chat_id, last in seen.items():
            chat = api.get(f"/load_chat/{chat_id}")
            assert chat["messages"][: len(last["messages"])] == last["messages"]
            assert sum(agent["edges"] for agent in chat["agents"]) == len(api.rows()) == chat["turns"]
            assert api.get("/generate")["turns"] == chat["turns"] + 1
        # Ctrl-C does not wait for a provider either.
        asked, release = Event(), Event()
        server.respond = lambda body: asked.set() or (release.wait(60) and "")
        with ThreadPoolExecutor(1) as pool:
            turn = pool.submit(api.get, "/generate")
            asked.wait(60)
            app.process.send_signal(signal.SIGINT)
            assert app.process.wait(30) == 0
            release.set()
            assert turn.result()["turns"] == chat["turns"] + 1
        assert "Traceback" not in app.kill()
