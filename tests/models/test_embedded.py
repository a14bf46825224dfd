"""The embedded engine, on the real SmolLM2-135M."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from goalgraph.errors import BadInputError
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.embeddings import load_cached_first
from goalgraph.models.local import engine as engine_module
from goalgraph.models.local.engine import Engine
from goalgraph.models.local.int8 import quantize_linears
from goalgraph.models.local.loading import load_model
from goalgraph.models.settings import ModelSettings

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = ModelSettings(model=f"local/{NAME}", temperature=1.0, max_tokens=12)


@pytest.fixture(scope="module")
def engine():
    engine = Engine(NAME, quantize=True)
    yield engine
    engine.close()


@pytest.fixture(scope="module")
def tokenizer():
    return load_cached_first(AutoTokenizer.from_pretrained, NAME)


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
