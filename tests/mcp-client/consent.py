"""Usage: consent.py PROGRAM PROJECT ERA

Plays an agent and its user with the official MCP client. The vault has KEY, which needs confirmation.
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types


async def main(program: str, project: Path, era: str) -> None:
    questions: list[str] = []
    replies: list[str] = []

    async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        return types.ElicitResult.model_validate({"action": replies.pop(), "content": {}})

    async def roots(context: object) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": project.as_uri()}]})

    environment = {"FIXSEAL_HOME": os.environ["FIXSEAL_HOME"]}
    bridge = StdioServerParameters(command=program, args=["mcp"], env=environment, cwd="/")
    mode = "legacy" if era < "2026-07-28" else "auto"
    async with Client(bridge, mode=mode, elicitation_callback=elicit, list_roots_callback=roots) as client:
        assert client.protocol_version == era, client.protocol_version

        async def call(tool: str, reply: str | None, **arguments: object) -> Any:
            """Fails unless the person is asked exactly when there is a reply for them to give."""
            replies[:] = [reply] if reply else []
            answer = (await client.call_tool(tool, arguments)).structured_content
            assert not replies, answer
            return answer

        for no in ("decline", "cancel"):
            refusal = await call("get-secret", no, name="KEY", reveal=True, acknowledge=True)
            assert refusal["error"]["code"] == "declined", refusal
        assert (await call("get-secret", "accept", name="KEY", reveal=True))["value"] == "the-value"
        assert questions[-1] == "Allow fixseal to hand out KEY (env=production) as plain text?", questions

        assert (await call("wake-session", "decline"))["error"]["code"] == "declined"
        woken = await call("wake-session", "accept", scope=[{"env": "production"}], autoSleepMinutes=5)
        assert woken["session"]["state"] == "awake" and "env=production" in questions[-1], woken

        assert "error" in await call("update-secret", "decline", name="KEY", domain="other.test")
        assert "error" not in await call("update-secret", "accept", name="KEY", domain="api.shop.test")
        assert (await call("update-secret", None, name="KEY", tags={}))["error"]["code"] == "person_required"
        assert (await call("import-env", None, file=".env"))["created"] == 1


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
