"""How much a model can be asked to think, by its chat template. Only SmolLM3's was not written for these tests."""

from contextlib import suppress
from typing import get_args

import pytest
from jinja2 import Environment, TemplateError

from goalgraph.errors import BadInputError
from goalgraph.models.embeddings import load_cached_first
from goalgraph.models.local.template import QUESTION, ChatTemplate
from goalgraph.models.settings import Effort, ModelSettings

SWITCH = "{% if enable_thinking is false %}<think></think>{% else %}<think>{% endif %}"
LEVELS = "{{ {'low': 'Be brief.', 'high': 'Be thorough.'}.get(reasoning_effort, '') }}"
FUSSY = "{% if reasoning_effort and reasoning_effort not in ['low', 'high'] %}{{ raise_exception('no') }}{% endif %}"


def template_of(source):
    def refuse(reason):
        raise TemplateError(reason)

    return ChatTemplate(source, lambda given: Environment().from_string(source).render(given, raise_exception=refuse))


def settings(**given):
    return ModelSettings(model="local/some", **given)


def efforts_of(template):
    prompts = {}
    for effort in get_args(Effort):
        with suppress(BadInputError):
            prompts[effort] = template.prompt(template.variables(settings(reasoning_effort=effort)))
    assert len(set(prompts.values())) == len(prompts)
    return " ".join(prompts)


@pytest.mark.parametrize(
    ("source", "efforts", "thinks"),
    [
        ("Plain", "none", False),
        ("{{ messages | replace('</think>', '') }}", "none", False),
        ("<think>", "", True),
        (SWITCH, "none medium", True),
        ("{% if enable_thinking %}<think>{% endif %}", "none medium", False),
        (LEVELS + SWITCH, "none low medium high", True),
        (FUSSY + "{{ reasoning_effort }}<think>", "low high", True),
        ("Reasoning: {{ reasoning_effort }}", "minimal low medium high xhigh max", True),
        ("{% if reasoning_effort == 'high' %}<think>{% endif %}", "none high", False),
    ],
)
def test_each_effort_that_is_accepted_gives_a_prompt_of_its_own(source, efforts, thinks):
    template = template_of(source)
    assert (efforts_of(template), template.thinks({})) == (efforts, thinks)


def test_smollm3_s_own_template_is_a_switch_that_is_on():
    from transformers import AutoTokenizer

    tokenizer = load_cached_first(AutoTokenizer.from_pretrained, "HuggingFaceTB/SmolLM3-3B")
    template = ChatTemplate(
        tokenizer.chat_template,
        lambda given: tokenizer.apply_chat_template([*QUESTION], add_generation_prompt=True, tokenize=False, **given),
    )
    assert (efforts_of(template), template.thinks({}), template.gap()) == ("none medium", True, "\n")


@pytest.mark.parametrize(
    ("given", "own", "phrase"),
    [
        ({"reasoning_effort": "high"}, {}, "Set one of none, medium, or a thinking_budget"),
        ({"thinking_budget": 1024}, {}, "leaves none of max_tokens=1024"),
        ({"thinking_budget": 9}, {"enable_thinking": False}, "drop one of them"),
        ({}, {"enable_thinkng": False}, "enable_thinking"),
        ({}, {"enable_thinking": "false"}, "with no quotes"),
        ({}, "off", "takes names and values"),
    ],
)
def test_a_refusal_names_the_fix(given, own, phrase):
    with pytest.raises(BadInputError, match=phrase):
        template_of(SWITCH).variables(settings(**given, extra_body={"chat_template_kwargs": own}))


def test_a_limit_that_thinking_would_use_up_is_pointed_out():
    template = template_of(SWITCH)
    assert "actor.max_tokens=null" in template.cautions(settings())[0]
    for given in ({"max_tokens": None}, {"max_tokens": 1025}, {"reasoning_effort": "none"}, {"thinking_budget": 500}):
        assert template.cautions(settings(**given)) == []
    assert template_of("Plain").cautions(settings()) == []
