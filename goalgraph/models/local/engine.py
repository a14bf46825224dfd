"""Serves every session's requests from one model, a token at a time, in shared forward passes."""

from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread

from jinja2 import TemplateError
from llguidance.hf import from_tokenizer

from goalgraph._util.structured import split_reasoning
from goalgraph.errors import BadInputError
from goalgraph.models.calls import CallError, Fault, Request, before_stop
from goalgraph.models.local.generation import Generation, Marks, matcher_of
from goalgraph.models.local.loading import load_model
from goalgraph.models.local.output import Output, Phase
from goalgraph.models.local.packed import PrefixCache, read_chunks
from goalgraph.models.local.template import CLOSING, OPENING, QUESTION, ChatTemplate, last_tag
from goalgraph.models.local.tools import Choice, schema_grammar, tools_for
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply, ToolCall

_USE_A_SERVER = "Name a gguf/ model, or your own server's as openai/NAME with an api_base."
_PROMPT_TOKENS_A_PASS = 512
_ANY_TOOL = {"type": "function", "function": {"name": "any", "description": "", "parameters": {"properties": {}}}}


@dataclass(frozen=True)
class _Prompt:
    """`thinks` is whether the model is invited to think, and `is_open` whether the prompt has the opening tag."""

    tokens: list[int]
    thinks: bool
    is_open: bool


class Engine:
    def __init__(self, name: str, *, quantize: bool, use_gpu: bool | None = None) -> None:
        self._loaded = load_model(name, quantize=quantize, use_gpu=use_gpu)
        self._vocabulary = from_tokenizer(
            self._loaded.tokenizer,
            n_vocab=max(self._loaded.model.config.get_text_config().vocab_size, len(self._loaded.tokenizer)),
            eos_token=self._loaded.end_tokens,
        )
        self._tokenizer_lock = Lock()  # a Hugging Face tokenizer is not thread-safe
        self._read_template()
        self._caches: dict[str, dict[str, PrefixCache]] = {}
        self._arrivals: SimpleQueue[Generation | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="engine", daemon=True)
        self._thread.start()

    def check(self, settings: ModelSettings) -> list[str]:
        """Raise BadInputError for a setting that this model would not honour, and return what to tell the user."""
        try:
            self._variables(settings)
            return self._template.cautions(settings)
        except (BadInputError, TemplateError) as error:
            raise BadInputError(f"{settings.model}: {error}") from None

    def complete(self, request: Request) -> Reply:
        try:
            prompt = self._encode(request)
        except BadInputError as error:
            raise CallError(str(error), Fault.FATAL) from None
        except TemplateError as error:
            raise CallError(f"its chat template refuses these messages: {error}", Fault.FATAL) from None
        caches = self._caches.setdefault(request.session_id, {})
        # Taken out while in use, since a session's branches may ask in one role at once.
        cache = caches.pop(request.role, None) or PrefixCache()
        generation = self._start(request, prompt, cache)
        finish_reason = generation.finish_reason.result()
        caches[request.role] = cache
        return self._reply(request, len(prompt.tokens), generation.output, finish_reason)

    def release(self, session_id: str) -> None:
        self._caches.pop(session_id, None)

    def close(self) -> None:
        self._arrivals.put(None)
        self._thread.join()

    def _read_template(self) -> None:
        tokenizer = self._loaded.tokenizer
        self._template = ChatTemplate(tokenizer.get_chat_template(), lambda given: self._render([*QUESTION], given))
        texts = (OPENING, f"\n{CLOSING}", self._template.gap() if self._template.has_think_tags else "")
        self._marks = Marks(self._loaded.end_tokens, *(tokenizer.encode(t, add_special_tokens=False) for t in texts))
        try:
            offer = self._render([*QUESTION], {"tools": [_ANY_TOOL]})
        except TemplateError:
            offer = ""
        self._tools = tools_for(offer, self._vocabulary, tokenizer.get_added_vocab())

    def _render(self, messages: list[Json], variables: Json) -> str:
        with self._tokenizer_lock:
            render = self._loaded.tokenizer.apply_chat_template
            return str(render(messages, add_generation_prompt=True, tokenize=False, **variables))

    def _variables(self, settings: ModelSettings) -> Json:
        extras = [f"extra_body.{name}" for name in settings.extra_body or () if name != "chat_template_kwargs"]
        for name in (*extras, *(each for each in ("extra_headers", "api") if getattr(settings, each))):
            raise BadInputError(f"{name} is for a server, and the embedded engine is none. Leave it out.")
        variables = self._template.variables(settings)
        asks_to_think = settings.reasoning_effort is not None or settings.thinking_budget is not None
        if asks_to_think and not self._template.has_think_tags and self._template.thinks(variables):
            raise BadInputError(f"the embedded engine reads thinking only between {OPENING} tags. {_USE_A_SERVER}")
        return variables

    def _encode(self, request: Request) -> _Prompt:
        _refuse_all_but_text(request.messages)
        variables, template = self._variables(request.settings), self._template
        messages, tools = self._tools.prompt(request)
        with self._tokenizer_lock:
            tokens: list[int] = self._loaded.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_dict=False, **variables, **tools
            )
        if not template.has_think_tags:
            return _Prompt(tokens, thinks=False, is_open=False)
        tag = last_tag(self._render(messages, variables))
        is_as_set = tag == last_tag(template.prompt(variables))
        if not is_as_set and variables.keys() & {"enable_thinking", "reasoning_effort"}:
            raise BadInputError(
                "these messages overrule the setting of how much to think, as /think or /no_think does. "
                "Take that out of them, or drop the setting."
            )
        return _Prompt(tokens, template.thinks(variables) if is_as_set else tag != CLOSING, is_open=tag == OPENING)

    def _reply(self, request: Request, input_tokens: int, output: Output, finish_reason: str) -> Reply:
        choice = self._choice(request, output, finish_reason)
        ids = [f"call_{len(request.messages)}" + f"_{n}" * (len(choice.calls) > 1) for n in range(len(choice.calls))]
        calls = tuple(ToolCall(call_id, *call) for call_id, call in zip(ids, choice.calls, strict=True))
        content = before_stop(choice.text, request.settings.stop)
        reasoning, text = (output.thought(), content.strip()) if output.has_thought else split_reasoning(content)
        written = choice.before, before_stop(choice.spelt, request.settings.stop)
        return Reply(
            text=text,
            reasoning=reasoning,
            tool_calls=calls,
            finish_reason="tool_calls" if calls else finish_reason,
            logprobs=output.logprobs(*written) if request.settings.logprobs and text else None,
            model=self._loaded.label,
            input_tokens=input_tokens,
            output_tokens=len(output.tokens),
            reasoning_tokens=output.reasoning_tokens(),
            cost=0.0,
        )

    def _choice(self, request: Request, output: Output, finish_reason: str) -> Choice:
        if request.tools and finish_reason == "stop":
            return self._tools.read(output, request)
        if output.has_thought:
            return Choice(output.answer(), [], spelt=output.answer())
        with self._tokenizer_lock:
            text = self._loaded.tokenizer.decode(output.tokens, clean_up_tokenization_spaces=False)
        return Choice(text, [], spelt=text)

    def _start(self, request: Request, prompt: _Prompt, cache: PrefixCache) -> Generation:
        settings, room = request.settings, self._loaded.context_length - len(prompt.tokens)
        if room < 1:
            raise CallError(
                f"the prompt has {len(prompt.tokens)} tokens, and the model reads {self._loaded.context_length}",
                Fault.FINAL,
            )
        grammar = self._grammar(request)
        phase = Phase.UNDECIDED if prompt.thinks or grammar is None else Phase.ANSWERING
        generation = Generation(
            request,
            prompt.tokens,
            Output(self._vocabulary, Phase.THINKING if prompt.is_open else phase, constrained=grammar is not None),
            cache=cache,
            matcher=None if grammar is None else matcher_of(self._vocabulary, grammar),
            marks=self._marks,
            most_tokens=min(settings.max_tokens or room, room),
        )
        if not generation.finish_reason.done():
            self._arrivals.put(generation)
        return generation

    def _grammar(self, request: Request) -> str | None:
        if request.tools:
            return self._tools.grammar(request)
        return None if request.schema is None else schema_grammar(request.schema)

    def _serve(self) -> None:
        """Requests join the batch as they arrive and leave as they finish."""
        running: list[Generation] = []
        while True:
            while not running or not self._arrivals.empty():
                arrival = self._arrivals.get()
                if arrival is None:
                    return
                running.append(arrival)
            self._step(_one_pass(running))
            running = [generation for generation in running if not generation.finish_reason.done()]

    def _step(self, running: list[Generation]) -> None:
        try:
            logits = read_chunks(self._loaded.model, [generation.next_chunk() for generation in running])
            for generation, row in zip(running, logits, strict=True):
                try:
                    generation.advance(row)
                except CallError as error:
                    generation.finish_reason.set_exception(error)
        except Exception as error:  # out of memory, say: the waiting sessions must hear of it
            for generation in running:
                if not generation.finish_reason.done():
                    failure = CallError(f"the embedded engine failed: {error}", Fault.FATAL)
                    generation.finish_reason.set_exception(failure)


def _one_pass(running: list[Generation]) -> list[Generation]:
    """All that are writing, and the earliest prompts that fit. Many prompts in one pass would be slower, and mute."""
    chosen, room = [], _PROMPT_TOKENS_A_PASS
    for generation in running:
        if generation.next_size == 1 or generation.next_size <= room:
            chosen.append(generation)
            room -= generation.next_size * (generation.next_size > 1)
    return chosen


def _refuse_all_but_text(messages: list[Json]) -> None:
    for message in messages:
        for part in content if isinstance(content := message.get("content"), list) else ():
            if (kind := part.get("type", "text") if isinstance(part, dict) else type(part).__name__) != "text":
                raise BadInputError(
                    f"the embedded engine reads only text, and was sent a part of type {kind}. {_USE_A_SERVER}"
                )
