"""One agent on OpenAI's SDK. Run as `python sdk_agent.py SESSIONS TURNS CONCURRENCY`, it calls the server itself."""

import asyncio
import ssl
import sys

from openai import AsyncOpenAI, DefaultAsyncHttpxClient

_TLS = ssl.create_default_context()  # or loading certificates for each client would be most of what is timed


async def converse(model: str, session: object, turns: int, **address: str) -> str:
    messages = [{"role": "system", "content": "Be brief."}]
    async with AsyncOpenAI(http_client=DefaultAsyncHttpxClient(verify=_TLS), **address) as client:  # type: ignore[arg-type]
        for turn in range(turns):
            messages.append({"role": "user", "content": f"This is turn {turn} of session {session}. Go on."})
            completion = await client.chat.completions.create(model=model, messages=messages)  # type: ignore[arg-type]
            messages.append({"role": "assistant", "content": completion.choices[0].message.content or ""})
    return messages[-1]["content"]


async def main(sessions: int, turns: int, concurrency: int) -> None:
    places = asyncio.Semaphore(concurrency)

    async def play(session: int) -> None:
        async with places:
            await converse("gpt-6-luna", session, turns)

    await asyncio.gather(*map(play, range(sessions)))


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
