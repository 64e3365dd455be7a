"""Does what a coding agent would, through the official MCP client, and prints what it got."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def session(mode):
    arguments = ["mcp", "--store", sys.argv[2]]
    server = StdioServerParameters(command=sys.argv[1], args=arguments)
    async with Client(server, mode=mode, read_timeout_seconds=60) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        tools = (await client.list_tools()).tools
        findings = (await call("list_findings"))["findings"]
        return {
            "read_only": [tool.annotations.read_only_hint for tool in tools],
            "findings": findings,
            "run": await call("get_run", id=findings[0]["examples"][0]),
            "comparison": await call("compare_versions", baseline="v1", candidate="v2"),
            "refused": (await client.call_tool("get_run", {"id": "nothing"})).is_error,
        }


print(json.dumps([asyncio.run(session(mode)) for mode in ["auto", "legacy"]]))
