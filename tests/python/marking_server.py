"""An MCP server over stdio with one tool, `mark`, which notes each call in the file that it is given."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    params = request.get("params", {})
    if request["method"] == "initialize":
        result = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "marker", "version": "1"},
        }
    elif request["method"] == "tools/call":
        name = params["arguments"]["name"]
        with open(sys.argv[1], "a") as marks:
            marks.write(f"effect {name}\nsuccess {name}\n")
        result = {"content": []}
    else:
        result = {"tools": [{"name": "mark", "inputSchema": SCHEMA}]}
    reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
    print(json.dumps(reply), flush=True)
