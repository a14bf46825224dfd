"""Serves every session's requests from one model, a token at a time, in shared forward passes."""

from queue import SimpleQueue
from threading import Lock, Thread

from jinja2 import TemplateError
from llguidance.hf import from_tokenizer

from goalgraph._util.structured import split_reasoning
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.local.generation import Generation, json_matcher
from goalgraph.models.local.loading import load_model
from goalgraph.models.local.packed import PrefixCache, read_chunks
from goalgraph.models.local.tools import choice_schema, plain_messages, read_choice
from goalgraph.session import Reply, ToolCall


class Engine:
    def __init__(self, name: str, *, quantize: bool, use_gpu: bool | None = None) -> None:
        self._loaded = load_model(name, quantize=quantize, use_gpu=use_gpu)
        self._vocabulary = from_tokenizer(
            self._loaded.tokenizer,
            n_vocab=max(self._loaded.model.config.get_text_config().vocab_size, len(self._loaded.tokenizer)),
            eos_token=self._loaded.end_tokens,
        )
        self._tokenizer_lock = Lock()  # a Hugging Face tokenizer is not thread-safe
        self._caches: dict[str, dict[str, PrefixCache]] = {}
        self._arrivals: SimpleQueue[Generation | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="engine", daemon=True)
        self._thread.start()

    def complete(self, request: Request) -> Reply:
        prompt = self._encode(request)
        caches = self._caches.setdefault(request.session_id, {})
        # Taken out while in use, since a session's branches may ask in one role at once.
        cache = caches.pop(request.role, None) or PrefixCache()
        generation = self._start(request, prompt, cache)
        finish_reason = generation.finish_reason.result()
        caches[request.role] = cache
        with self._tokenizer_lock:
            content = self._loaded.tokenizer.decode(generation.output, clean_up_tokenization_spaces=False)
        calls: tuple[ToolCall, ...] = ()
        if request.tools and finish_reason == "stop":
            call_id = f"call_{len(request.messages)}"
            content, calls = read_choice(content, call_id, structured=request.schema is not None)
        reasoning, text = split_reasoning(content)
        return Reply(
            text=text,
            reasoning=reasoning,
            tool_calls=calls,
            finish_reason="tool_calls" if calls else finish_reason,
            model=self._loaded.label,
            input_tokens=len(prompt),
            output_tokens=len(generation.output),
            cost=0.0,
        )

    def release(self, session_id: str) -> None:
        self._caches.pop(session_id, None)

    def close(self) -> None:
        self._arrivals.put(None)
        self._thread.join()

    def _encode(self, request: Request) -> list[int]:
        messages = plain_messages(request.messages, request.tools)
        try:
            with self._tokenizer_lock:
                prompt: list[int] = self._loaded.tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, return_dict=False
                )
        except TemplateError as error:
            raise CallError(f"its chat template refuses these messages: {error}", Fault.FATAL) from None
        return prompt

    def _start(self, request: Request, prompt: list[int], cache: PrefixCache) -> Generation:
        room = self._loaded.context_length - len(prompt)
        if room < 1:
            raise CallError(
                f"the prompt has {len(prompt)} tokens, and the model reads {self._loaded.context_length}",
                Fault.FINAL,
            )
        schema = choice_schema(request.tools, request.schema) if request.tools else request.schema
        generation = Generation(
            request,
            prompt,
            cache=cache,
            matcher=None if schema is None else json_matcher(self._vocabulary, schema),
            end_tokens=self._loaded.end_tokens,
            most_tokens=min(request.settings.max_tokens or room, room),
        )
        if not generation.finish_reason.done():
            self._arrivals.put(generation)
        return generation

    def _serve(self) -> None:
        """Requests join the batch as they arrive and leave as they finish."""
        running: list[Generation] = []
        while True:
            while not running or not self._arrivals.empty():
                arrival = self._arrivals.get()
                if arrival is None:
                    return
                running.append(arrival)
            self._step(running)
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
