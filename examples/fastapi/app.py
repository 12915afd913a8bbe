"""A FastAPI server whose every request is one budgeted run. It imports nothing of Runledger's.

    runledger gate &
    OPENAI_BASE_URL=http://127.0.0.1:4320/openai/v1 ANTHROPIC_BASE_URL=http://127.0.0.1:4320/anthropic uvicorn app:app
    curl 'http://127.0.0.1:8000/openai?question=Why' -H 'x-tenant: acme'
"""

import json
from typing import Annotated
from urllib.parse import quote
from uuid import uuid4

import anthropic
import openai
from fastapi import Depends, FastAPI, Header

app = FastAPI()
gpt = openai.AsyncOpenAI()
claude = anthropic.AsyncAnthropic()

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}}


def search(query: str = "") -> str:
    return f"No page matches {query!r}."


async def new_run(x_tenant: Annotated[str, Header()]) -> dict[str, str]:
    """The headers that make a request's calls one run. A real server takes the tenant from its own login."""
    return {"x-runledger-run": str(uuid4()), "x-runledger-tenant": quote(x_tenant)}


Run = Annotated[dict[str, str], Depends(new_run)]


@app.get("/openai")
async def ask_openai(question: str, run: Run, stream: bool = False) -> str:
    messages = [{"role": "user", "content": question}]
    tools = [{"type": "function", "function": {"name": "search", "parameters": QUERY}}]
    while True:
        request = dict(model="gpt-4.1", messages=messages, tools=tools, extra_headers=run)
        if stream:
            tools[0]["function"]["strict"] = True
            async with gpt.chat.completions.stream(**request) as events:
                reply = await events.get_final_completion()
        else:
            reply = await gpt.chat.completions.create(**request)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.function.name, "arguments": call.function.arguments}}
            for call in message.tool_calls
        ]
        messages.append({"role": "assistant", "tool_calls": calls})
        for call in message.tool_calls:
            found = search(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": found})


@app.get("/anthropic")
async def ask_anthropic(question: str, run: Run, stream: bool = False) -> str:
    messages = [{"role": "user", "content": question}]
    tools = [{"name": "search", "input_schema": QUERY}]
    while True:
        request = dict(model="claude-haiku-4-5", max_tokens=4000, messages=messages, tools=tools, extra_headers=run)
        if stream:
            async with claude.messages.stream(**request) as events:
                reply = await events.get_final_message()
        else:
            reply = await claude.messages.create(**request)
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return reply.content[-1].text
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": search(**call.input)} for call in calls]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
