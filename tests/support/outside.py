"""Studies of agents that bring their own HTTP client."""

CLIENT = """
import datetime, http.client, json, os, time, uuid

def chat(model, *texts, name="any", **fields):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    connection = http.client.HTTPConnection(model.base_url.split("/")[2])
    body = json.dumps({"model": name, "messages": messages, **fields})
    connection.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {model.api_key}"})
    answer = json.load(connection.getresponse())
    connection.close()
    return answer["choices"][0]["message"]["content"]

def stamp(session):
    return f"{datetime.datetime.now()} {time.time()} {time.time_ns()}\\n{uuid.uuid4()} in {session.folder}"
"""
# Its first attempt is lost after one call. Its second meets a limit.
RESUMED = (
    CLIENT
    + """
def play(session):
    is_first = not os.path.exists(".tried")
    open(".tried", "w").close()
    session.run(["sh", "-c", "echo 'TEXT' | tee notes.txt"], roles=())
    with session.endpoint() as model:
        while not chat(model, stamp(session)) or not is_first:
            pass
        session.lose("the container died")
    return {"done": True}

study = Study(subject=play, arms={"a": {"limits.calls": 2}})
"""
)
