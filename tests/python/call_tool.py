"""Calls one tool through the official MCP SDK, waits for a final state and prints what it saw.

Usage: call_tool.py SERVER MODE TOOL ARGUMENTS_AS_JSON
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(server, mode, tool, arguments):
    async with Client(StdioServerParameters(command=server), mode=mode) as client:

        async def call(name, arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        listing = await client.list_tools()
        assert tool in [listed.name for listed in listing.tools], listing

        request = await call(tool, json.loads(arguments))
        while request["state"] in ("pending", "approved_for_execution"):
            request = await call("get_request", {"id": request["id"]})
        seen = {"protocol_version": client.protocol_version, "request": request}
        print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
