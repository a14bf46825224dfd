"""The embedded engine, on the real SmolLM2-135M."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast, TopPLogitsWarper

from goalgraph.errors import BadInputError
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.embeddings import load_cached_first
from goalgraph.models.local import engine as engine_module
from goalgraph.models.local.engine import Engine
from goalgraph.models.local.generation import nucleus
from goalgraph.models.local.int8 import quantize_linears
from goalgraph.models.local.loading import load_model
from goalgraph.models.settings import ModelSettings

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = ModelSettings(model=f"local/{NAME}", temperature=1.0, max_tokens=12)
# It thinks unless told not to. With `opens` off it leaves the opening tag to the model, as SmolLM3's does.
THINKING = """
{%- for each in messages %}{{ '<|im_start|>' + each.role + '\\n' + each.content + '<|im_end|>\\n' }}{% endfor %}
{{- '<|im_start|>assistant\\n' }}
{%- if enable_thinking is false or '/no_think' in messages[0].content %}{{ '<think>\\n\\n</think>\\n\\n' }}
{%- elif opens is not false %}{{ '<think>\\n' }}{% endif %}"""
UNOPENED = {"chat_template_kwargs": {"opens": False}}
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
CITY |= {"additionalProperties": False}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "time")]


@pytest.fixture(scope="module")
def engine():
    engine = Engine(NAME, quantize=True)
    yield engine
    engine.close()


@pytest.fixture(scope="module")
def tokenizer():
    return load_cached_first(AutoTokenizer.from_pretrained, NAME)


def with_template(engine, template, tokenizer=None):
    """Another engine on the same weights."""
    tokenizer = copy(tokenizer or engine._loaded.tokenizer)
    tokenizer.chat_template = template
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine_module, "load_model", lambda name, **_: replace(engine._loaded, tokenizer=tokenizer))
        return Engine(NAME, quantize=True)


@pytest.fixture(scope="module")
def thinker(engine):
    thinker = with_template(engine, THINKING)
    yield thinker
    thinker.close()


@pytest.fixture(scope="module")
def tagger(engine, tokenizer):
    """One whose template and tokens are for calls between tags. Two of SmolLM2's spare tokens become the tags."""
    spec = (
        tokenizer.backend_tokenizer.to_str().replace("<repo_name>", "<tool_call>").replace("<reponame>", "</tool_call>")
    )
    tagged = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(spec), eos_token=tokenizer.eos_token)
    tagger = with_template(engine, Path(__file__).with_name("tools_and_thinking.jinja").read_text(), tagged)
    yield tagger
    tagger.close()


@pytest.fixture
def wants(monkeypatch, tokenizer):
    """Put in the weights' place a model that would write a given text, as this one was not trained to think."""

    def script(text, tokenizer=tokenizer):
        def read(model, chunks):
            (chunk,) = chunks
            chunk.cache.tokens.extend(chunk.tokens)
            so_far = tokenizer.decode(chunk.cache.tokens)
            written = max(length for length in range(len(text) + 1) if so_far.endswith(text[:length]))
            logits = torch.zeros(1, len(tokenizer))
            logits[0, tokenizer.encode(text[written:] + "<|im_end|>")[0]] = 50
            return logits

        monkeypatch.setattr(engine_module, "read_chunks", read)

    return script


@pytest.fixture
def passes(monkeypatch):
    """The sizes of the chunks in each forward pass."""
    seen, read = [], engine_module.read_chunks

    def watch(model, chunks):
        seen.append([len(chunk.tokens) for chunk in chunks])
        return read(model, chunks)

    monkeypatch.setattr(engine_module, "read_chunks", watch)
    return seen


def ask(text, session_id, seed=0, **settings):
    messages = [{"role": "user", "content": text}]
    return Request(SETTINGS.model_copy(update=settings), messages, seed, session_id=session_id)


def test_greedy_replies_equal_those_of_transformers_itself_also_from_a_reused_prefix(tokenizer):
    plain = load_cached_first(AutoModelForCausalLM.from_pretrained, NAME, dtype=torch.float32)
    engine = Engine(NAME, quantize=False)
    for question in ("Name a colour.", "Name a large animal."):
        request = ask("Here is a long preamble. " * 45 + question, "one", temperature=0)
        prompt = tokenizer.apply_chat_template(request.messages, add_generation_prompt=True, return_tensors="pt")
        expected = plain.generate(**prompt, do_sample=False, max_new_tokens=12)[0, prompt["input_ids"].shape[1] :]
        assert engine.complete(request).text == tokenizer.decode(expected, skip_special_tokens=True).strip()
    engine.close()


def test_a_session_reads_only_what_is_new(engine, passes):
    first = ask("Here is a long preamble. " * 20, "reuse")
    reply = engine.complete(first)
    assert passes[0] == [reply.input_tokens]
    passes.clear()
    longer = replace(first, messages=[*first.messages, reply.message, {"role": "user", "content": "Go on."}])
    assert engine.complete(longer).input_tokens > 150
    assert passes[0][0] < 30
    engine.release("reuse")
    passes.clear()
    assert engine.complete(first) == reply
    assert passes[0] == [reply.input_tokens]


@pytest.mark.parametrize("top_p", [0.01, 0.5, 0.95, 0.999])
def test_top_p_keeps_the_tokens_that_transformers_keeps(top_p):
    for seed in range(20):
        logits = torch.randn(500, generator=torch.Generator().manual_seed(seed)) * (seed % 5 + 0.5)
        expected = TopPLogitsWarper(top_p)(None, logits[None])[0].isfinite()
        assert torch.equal(nucleus(logits.softmax(-1), top_p) > 0, expected), seed


def test_many_prompts_are_read_a_few_at_a_time(engine, passes):
    requests = [ask("word " * 150, f"long{n}", max_tokens=1) for n in range(5)]
    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(engine.complete, requests))
    assert max(map(sum, passes)) <= 512 < sum(map(sum, passes)) == sum(each.input_tokens for each in replies)


def test_requests_share_passes_and_each_keeps_its_own_random_stream(engine, passes):
    requests = [ask("Tell me a story.", f"alone{seed}", seed) for seed in range(4)]
    alone = [engine.complete(request).text for request in requests]
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(engine.complete, [replace(each, session_id=f"batch{each.seed}") for each in requests])
        assert [reply.text for reply in together] == alone
    assert len(set(alone)) == 4
    assert max(map(len, passes)) > 1


def test_no_quantisation_scale_is_shared_across_a_batch():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(128, 64)).requires_grad_(False)
    rows = torch.randn(3, 128)
    exact = model(rows)
    if not quantize_linears(model):
        pytest.skip("this machine has no 8-bit kernel")
    loud = torch.cat([rows[:2], 1e4 * rows[2:]])
    assert torch.equal(model(loud)[:2], model(rows)[:2])
    assert 0 < (model(rows) - exact).abs().max() < 0.05


def test_structured_replies_parse_even_at_a_high_temperature(engine):
    fields = {"rating": {"type": "integer", "minimum": 1, "maximum": 7}, "why": {"type": "string", "maxLength": 20}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    requests = [
        replace(ask("Write a poem.", f"json{n}", n, temperature=2, max_tokens=99), schema=schema) for n in range(6)
    ]
    with ThreadPoolExecutor(6) as pool:
        for reply in pool.map(engine.complete, requests):
            assert reply.finish_reason == "stop"
            assert 1 <= json.loads(reply.text)["rating"] <= 7
    cut = engine.complete(replace(ask("Hi", "cut", max_tokens=2), schema=schema))
    assert (cut.finish_reason, cut.output_tokens) == ("length", 2)


def test_a_tiny_top_p_is_greedy(engine):
    greedy = engine.complete(ask("Tell me a story.", "greedy", temperature=0))
    assert engine.complete(ask("Tell me a story.", "top_p", seed=5, top_p=1e-6)).text == greedy.text


def test_any_chat_model_can_call_a_tool(engine):
    parameters = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": parameters}}]
    requests = [
        replace(ask("Use the weather tool on Oslo.", f"tool{n}", n, max_tokens=30), tools=tools) for n in range(8)
    ]
    with ThreadPoolExecutor(8) as pool:
        calls = [call for reply in pool.map(engine.complete, requests) for call in reply.tool_calls]
    assert calls
    assert all(call.name == "weather" and call.arguments["city"] in ("Oslo", "Lima") for call in calls)


def test_a_prompt_past_the_context_is_refused_not_cut(engine):
    with pytest.raises(CallError, match="the model reads 8192") as caught:
        engine.complete(ask("word " * 9000, "long"))
    assert caught.value.fault is Fault.FINAL


@pytest.mark.parametrize(
    ("kind", "options", "runs"),
    [("mistral", {"sliding_window": 4}, True), ("lfm2", {"layer_types": ["conv", "full_attention"]}, False)],
)
def test_an_architecture_runs_only_if_packing_gets_it_right(tmp_path, tokenizer, kind, options, runs):
    from transformers import AutoConfig

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, num_hidden_layers=2, vocab_size=200, initializer_range=0.2, **sizes, **options)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    if runs:
        assert load_model(str(tmp_path), quantize=False).label.endswith("float32)")
    else:
        with pytest.raises(BadInputError, match="cannot run the architecture"):
            load_model(str(tmp_path), quantize=False)


def test_a_folder_without_a_model_is_refused_before_the_plan_is_frozen(lab):
    assert "Cannot load local/conf" in lab.run("actor.model=local/conf", study="demo", expect=2).err
    assert not (lab.path / "mlruns").exists()


def test_the_demo_runs_on_a_real_model(lab):
    words = ["model=smollm2-135m", "replicates=1", "max_turns=3", "persistence=1", "patience=1"]
    words.append("keeper_rule=five_constraints")  # so that the first aim fails whatever this CPU draws
    assert lab.run(*words, study="demo").json["simulated"] is False
    rows = lab.export("--turns", study="demo")
    assert all(row["keeper_move"] and row["tokens_estimated"] == "False" for row in rows)
    assert {row["judge_usable"] for row in rows} == {"True", ""}


def test_top_k_the_penalty_and_a_fixed_seed_reach_the_sampler(engine):
    def reply(seed, **settings):
        return engine.complete(ask("Say hello five times.", "sampling", seed, **settings)).text

    def with_own_seed(seed):
        request = ask("Name any animal.", "sampling", seed)
        return engine.complete(replace(request, settings=SETTINGS.model_copy(update={"seed": 9}))).text

    greedy = reply(0, temperature=0)
    assert reply(1, top_k=1, temperature=2.0) == greedy != reply(1, temperature=2.0)
    assert reply(0, temperature=0, repetition_penalty=5.0) != greedy
    with_own_seed(0)  # so that the next two both reuse the prompt
    assert with_own_seed(1) == with_own_seed(2)


@pytest.mark.skipif(torch.accelerator.is_available(), reason="this machine has a GPU")
def test_a_gpu_that_is_asked_for_and_absent_is_refused():
    with pytest.raises(BadInputError, match="finds no GPU"):
        load_model(NAME, quantize=True, use_gpu=True)


def test_a_stop_ends_the_reply_even_inside_a_token(engine, wants):
    wants("Once upon a time there was")
    cut = engine.complete(ask("Tell me a story.", "stop", stop=("never said", "on a ti")))
    assert (cut.text, cut.finish_reason, cut.output_tokens) == ("Once up", "stop", 4)


def test_the_penalties_follow_openai_s_formula(engine, monkeypatch, tokenizer):
    logits = torch.zeros(1, len(tokenizer))
    logits[0, tokenizer.convert_tokens_to_ids(["a", "b"])] = torch.tensor([20.0, 18.5])
    monkeypatch.setattr(engine_module, "read_chunks", lambda model, chunks: logits)

    def text(**settings):
        return engine.complete(ask("a", "penalties", temperature=0, max_tokens=6, **settings)).text

    assert text() == text(presence_penalty=1) == "aaaaaa"
    assert text(presence_penalty=2) == "abaaaa"
    assert text(frequency_penalty=1) == "aababa"


def test_logprobs_are_the_model_s_own_and_change_no_reply(engine):
    request = ask("Name a colour.", "logprobs", temperature=0, max_tokens=3, logprobs=True, top_logprobs=2)
    reply = engine.complete(request)
    assert "".join(each["token"] for each in reply.logprobs) == reply.text
    first = reply.logprobs[0]
    best, second = first["top_logprobs"]
    assert first == best | {"top_logprobs": [best, second]}
    assert second["logprob"] < best["logprob"] < 0
    hot = engine.complete(ask("Name a colour.", "hot", temperature=2, max_tokens=1, logprobs=True, top_logprobs=2))
    assert hot.logprobs[0]["top_logprobs"] == [best, second]

    plain, scored = (
        engine.complete(replace(ask("Peru's capital?", f"json{on}", logprobs=on), schema=CITY)) for on in (None, True)
    )
    assert "".join(each["token"] for each in scored.logprobs) == scored.text == plain.text
    assert plain.logprobs is None


@pytest.mark.parametrize(
    ("settings", "wanted", "called"),
    [
        ({}, "answer", []),
        ({"tool_choice": "required"}, "answer", ["any"]),
        ({"tool_choice": "weather"}, "time", ["weather"]),
        ({"tool_choice": "none"}, "time", []),
        ({"parallel_tool_calls": True}, "both", ["time", "weather"]),
        ({"parallel_tool_calls": False, "tool_choice": "required"}, "both", ["any"]),
    ],
)
def test_tool_choice_holds_whatever_the_model_would_rather_do(engine, wants, settings, wanted, called):
    calls = [{"tool": name, "arguments": {"city": "Oslo"}} for name in ("time", "weather")]
    wants(json.dumps({"answer": {"answer": {"city": "Oslo"}}, "time": calls[0], "both": {"calls": calls}}[wanted]))
    reply = engine.complete(replace(ask("Hi", "choice", max_tokens=80, **settings), tools=TOOLS, schema=CITY))
    assert reply.finish_reason == ("tool_calls" if called else "stop")
    assert len({call.id for call in reply.tool_calls}) == len(called)
    assert called == ["any"] or [call.name for call in reply.tool_calls] == called


def tagged(name):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {{"city": "Oslo"}}}}\n</tool_call>'


@pytest.mark.parametrize(
    ("settings", "wanted", "text", "called"),
    [
        ({}, 'First, "2 + 2".\nSo 4.', 'First, "2 + 2".\nSo 4.', []),
        ({}, f"Let me look.\n{tagged('time')}\n{tagged('weather')}", "Let me look.", ["time"]),
        ({"parallel_tool_calls": True}, f"{tagged('time')}\n{tagged('weather')}", "", ["time", "weather"]),
        ({"tool_choice": "weather"}, tagged("time"), "", ["weather"]),
        ({"tool_choice": "none", "max_tokens": 1}, tagged("time"), None, []),
        ({"reasoning_effort": "medium"}, f"Hm.\n</think>\n\nSo: {tagged('time')}", "So:", ["time"]),
    ],
)
def test_a_model_with_tags_of_its_own_writes_freely_beside_its_calls(tagger, wants, settings, wanted, text, called):
    wants(wanted, tagger._loaded.tokenizer)
    reply = tagger.complete(replace(ask("Hi", "tags", **{"max_tokens": 80} | settings), tools=TOOLS))
    assert [call.name for call in reply.tool_calls] == called
    assert all(call.arguments["city"] in ("Oslo", "Lima") for call in reply.tool_calls)
    assert reply.text == text or (text is None and "tool_call" not in reply.text)


def test_it_is_shown_the_tools_and_its_earlier_calls_in_its_own_format(tagger, wants):
    wants("Noon.", tagger._loaded.tokenizer)
    call = {"id": "a", "type": "function", "function": {"name": "time", "arguments": '{"city":"Oslo"}'}}
    request = ask("Hi", "history")
    later = [{"role": "assistant", "content": None, "tool_calls": [call]}, {"role": "tool", "content": "12:00"}]
    tagger.complete(replace(request, messages=request.messages + later, tools=TOOLS))
    read = tagger._loaded.tokenizer.decode(tagger._caches["history"][request.role].tokens)
    assert all(part in read for part in ("<tools>", tagged("time"), "<tool_response>\n12:00"))


@pytest.mark.parametrize("kind", ["engine", "tagger"])
def test_a_tool_s_parameters_may_refer_to_their_own_definitions(request, kind):
    """As those that pydantic writes for a nested model do."""
    nested = {"$defs": {"City": CITY}, "properties": {"to": {"$ref": "#/$defs/City"}}, "required": ["to"]}
    tools = [{"type": "function", "function": {"name": "go", "parameters": nested}}]
    asked = replace(ask("Go to Oslo.", "nested", max_tokens=60, tool_choice="go"), tools=tools)
    [call] = request.getfixturevalue(kind).complete(asked).tool_calls
    assert call.arguments["to"]["city"] in ("Oslo", "Lima")


def test_with_tools_stops_and_logprobs_are_the_answer_s_alone(engine, wants):
    wants('{"answer": "Yes it is: so"}')
    reply = engine.complete(replace(ask("Hi", "inner", stop=(":",), logprobs=True), tools=TOOLS))
    assert reply.text == "Yes it is"
    assert [each["token"] for each in reply.logprobs] == ["Yes", " it", " is"]


def test_the_budget_closes_the_thinking_and_then_the_schema_or_the_tool_holds(thinker):
    request = ask("What is the capital of Peru?", "budget", temperature=0, thinking_budget=4, max_tokens=40)
    answer = thinker.complete(replace(request, schema=CITY))
    assert (answer.reasoning_tokens, list(json.loads(answer.text))) == (4, ["city"])
    assert answer.reasoning
    required = request.settings.with_parameters({"tool_choice": "time"})
    call = thinker.complete(replace(request, settings=required, tools=TOOLS))
    assert (call.reasoning_tokens, call.tool_calls[0].name) == (4, "time")


@pytest.mark.parametrize(
    ("wanted", "settings", "expected"),
    [
        ("Hm. Oh.\n</think>\n\nSo. No", {"stop": (".", "\n")}, ("Hm. Oh.", "So", "stop")),
        ("<think>So far\n</think>\n\nYes", {"extra_body": UNOPENED}, ("So far", "Yes", "stop")),
        ("Yes", {"extra_body": UNOPENED}, ("", "Yes", "stop")),
        ("one two three", {"max_tokens": 2}, ("one two", "", "length")),
        ("Yes", {"reasoning_effort": "none"}, ("", "Yes", "stop")),
        ("Yes", {"thinking_budget": 0}, ("", "Yes", "stop")),
        ("Yes", {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}, ("", "Yes", "stop")),
        ("So\n</think>\n\nYes", {"reasoning_effort": "medium"}, ("So", "Yes", "stop")),
    ],
)
def test_thinking_is_kept_apart_and_counted(thinker, wants, tokenizer, wanted, settings, expected):
    wants(wanted)
    reply = thinker.complete(ask("Hi", "apart", **{"max_tokens": None, "logprobs": True, **settings}))
    assert (reply.reasoning, reply.text, reply.finish_reason) == expected
    assert reply.reasoning_tokens == len(tokenizer.encode(reply.reasoning))
    assert "".join(each["token"] for each in reply.logprobs or ()) == reply.text


@pytest.mark.parametrize(
    ("wanted", "settings", "reasoning"),
    [
        ("So far\n</think>Prose", {}, "So far"),
        ("So far", {}, "So far"),
        ("<think>\nSo far\n</think>", {"extra_body": UNOPENED}, "So far"),
        ("<think> one two three", {"extra_body": UNOPENED, "thinking_budget": 2}, "one two"),
        ('{"city": "Oslo"}', {"extra_body": UNOPENED}, ""),
        ("<think>\nSo far", {"reasoning_effort": "none"}, ""),
    ],
)
def test_a_model_may_think_before_a_schema_holds(thinker, wants, wanted, settings, reasoning):
    wants(wanted)
    reply = thinker.complete(replace(ask("Hi", "before", max_tokens=None, **settings), schema=CITY))
    assert (reply.reasoning, list(json.loads(reply.text))) == (reasoning, ["city"])


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"reasoning_effort": "low"}, "has no thinking"),
        ({"thinking_budget": 5}, "has no thinking"),
        ({"extra_body": {"min_p": 0.1}}, "extra_body.min_p is for a server"),
        ({"extra_headers": {"X-Title": "a"}}, "extra_headers is for a server"),
        ({"api": "responses"}, "api is for a server"),
        ({"extra_body": {"chat_template_kwargs": {"enable_thinking": True}}}, "reads no 'enable_thinking'"),
    ],
)
def test_what_would_be_ignored_is_refused_as_a_setting_and_in_a_call(engine, passes, settings, phrase):
    request = ask("Hi", "refused", **settings)
    with pytest.raises(BadInputError, match=phrase):
        engine.check(request.settings)
    with pytest.raises(CallError, match=phrase) as caught:
        engine.complete(request)
    assert (caught.value.fault, passes) == (Fault.FATAL, [])
    assert engine.check(SETTINGS.with_parameters({"reasoning_effort": "none"})) == []


def test_thinking_that_the_engine_could_not_tell_from_the_answer_is_refused(engine):
    other = with_template(engine, "{{ messages[0].content }}{% if enable_thinking %}[THINK]{% endif %}")
    with pytest.raises(BadInputError, match="only between <think> tags"):
        other.check(SETTINGS.with_parameters({"thinking_budget": 5}))
    assert other.check(SETTINGS.with_parameters({"thinking_budget": 0})) == []
    other.close()


def test_a_prompt_may_switch_thinking_off_unless_a_setting_asks_for_it(thinker, wants):
    wants("Yes")
    assert thinker.complete(ask("Hi /no_think", "switch")).text == "Yes"
    with pytest.raises(CallError, match="overrule the setting"):
        thinker.complete(ask("Hi /no_think", "switch", reasoning_effort="medium"))


def test_an_image_or_a_file_is_refused_not_dropped(engine, wants):
    wants("Yes")
    text = {"type": "text", "text": "What is this?"}
    assert engine.complete(ask([text], "parts")).text == "Yes"
    for part in ({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}, {"type": "file"}):
        with pytest.raises(CallError, match=f"part of type {part['type']}") as caught:
            engine.complete(ask([text, part], "parts"))
        assert caught.value.fault is Fault.FATAL


def test_a_setting_that_would_be_ignored_is_refused_before_the_plan_is_frozen(lab, engine, monkeypatch):
    monkeypatch.setattr(engine_module, "load_model", lambda name, **_: engine._loaded)
    refusal = lab.run(f"actor.model=local/{NAME}", "actor.reasoning_effort=high", study="demo", expect=2).err
    assert "has no thinking, so leave reasoning_effort out" in refusal
    assert not (lab.path / "mlruns").exists()
