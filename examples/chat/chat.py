"""A chat over a folder and a table, in which each person is answered from what they may read.

    freshline up --config examples/chat/freshline.yaml
    python examples/chat/chat.py

Follow-ups such as "Is it paid?" work, and every reply is in the answer log. It needs only freshline-client.
FRESHLINE_TOKEN is the access token that the person got by signing in; a web application would pass on the one from
each request. To try it without an identity provider:

    export FRESHLINE_TOKEN=$(freshline token create --principal group:hr)
"""

import os
import sys

from freshline import Client


def reply(client: Client, question: str, history: list[dict[str, str]]) -> str:
    result = client.answer(question, history=history, budget_ms=10_000)
    if not result.searched and result.status == "no-relevant-evidence":
        return "Is there anything else?"
    if result.answer is None:
        return f"I cannot answer that: {result.reason}"
    lines = [result.answer.text]
    for cited in result.answer.citations:
        lines.append(f"  [{cited.number}] {cited.source}/{cited.id}, confirmed {cited.confirmed_at:%d %b %H:%M %Z}")
    return "\n".join(lines)


if __name__ == "__main__":
    token = os.environ.get("FRESHLINE_TOKEN") or sys.exit("Set FRESHLINE_TOKEN to the person's token.")
    with Client(token=token) as client:
        print(f"Signed in as {', '.join(client.whoami().principals) or 'a guest'}. Ask a question.", flush=True)
        history: list[dict[str, str]] = []
        for line in filter(None, map(str.strip, sys.stdin)):
            print(text := reply(client, line, history[-20:]), flush=True)
            history += [{"role": "user", "content": line}, {"role": "assistant", "content": text}]
