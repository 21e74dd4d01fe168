"""Usage: force.py PROGRAM PROJECT ERA

Plays an agent that wants a risky skill, and its user, with the official MCP client. The project is also `o/r`.
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types


async def main(program: str, project: Path, era: str) -> None:
    replies: list[str] = []

    async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert "its risk is high? High findings from 1 rule: PS-001." in params.message, params.message
        if replies == ["accept"]:
            await (await asyncio.create_subprocess_exec("git", "-C", project, "merge", "--quiet", "later")).wait()
        return types.ElicitResult.model_validate({"action": replies.pop(), "content": {}})

    async def roots(context: object) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": project.as_uri()}]})

    environment = {name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"}
    bridge = StdioServerParameters(command=program, args=["mcp"], env=environment, cwd="/")
    mode = "legacy" if era < "2026-07-28" else "auto"
    async with Client(bridge, mode=mode, elicitation_callback=elicit, list_roots_callback=roots) as client:

        async def install(skill: str, reply: str | None) -> Any:
            """Fails unless the person is asked exactly when there is a reply for them to give."""
            replies[:] = [reply] if reply else []
            arguments = {"githubUrl": f"o/r/{skill}", "force": True, "scope": "project"}
            answer = (await client.call_tool("skillsmp_install_skill", arguments)).structured_content
            assert not replies, answer
            return answer

        assert (await install("tidy", None))["installed"]
        assert (await install("risky", "decline"))["error"]["code"] == "declined"
        assert not (project / ".claude/skills/risky").exists()
        assert (await install("risky", "accept"))["source"] == "o/r/risky"


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
