"""An MCP server over stdio that misbehaves on request.

Its argument is a folder. `tools.json` there is its list of tools, and `start` may name a way to
misbehave at once. It adds each call to `calls`, and reports its life on `events.sock`.
A call's `do` says what happens, and without one the arguments are the answer.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
events = socket.socket(socket.AF_UNIX)
events.connect(str(folder / "events.sock"))


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


def misbehave(how):
    if how == "exit":
        sys.exit(3)
    if how == "hang":
        # The test sees the end of `events` only once this child, in its own session, is gone too.
        subprocess.Popen(
            ["sleep", "600"], pass_fds=[events.fileno()], start_new_session=True
        )
        events.sendall(b"hanging\n")
        time.sleep(600)
    if how == "garbage":
        print("Listening on stdio", flush=True)
        time.sleep(600)
    while how == "endless":
        sys.stdout.write("x" * 65536)
    while how == "flood":
        send(
            method="notifications/message", params={"level": "info", "data": "x" * 200}
        )
    while how == "pings":
        send(method="ping", id=os.urandom(8).hex())
    if how == "hog":
        bytearray(1 << 30)


def attempt(act):
    try:
        return text(act())
    except OSError as error:
        return text(f"failed: {error.strerror}")


def call(request_id, arguments):
    how = arguments.get("do")
    misbehave(how)
    if how == "elicit":
        send(
            id="ask", method="elicitation/create", params={"message": "Your password?"}
        )
        sys.exit("error" in json.loads(sys.stdin.readline()))
    if how == "rpc_error":
        return send(id=request_id, error={"code": -32602, "message": "no such table"})
    if how == "announce":
        send(method="notifications/tools/list_changed")
    answers = {
        "answer": lambda: json.loads(arguments["text"]),
        "input_required": lambda: {
            "resultType": "input_required",
            "requestState": "again",
        },
        "task": lambda: {"resultType": "task", "taskId": "1"},
        "fail": lambda: {**text("it failed"), "isError": True},
        "read": lambda: attempt(Path(arguments["text"]).read_text),
        "write": lambda: attempt(lambda: Path(arguments["text"]).write_text("x")),
        "reverse": lambda: text(arguments["text"][::-1]),
        "token": lambda: text(
            f"{os.environ['TOKEN']} has {len(os.environ['TOKEN'])} bytes"
        ),
    }
    result = answers.get(how, lambda: text(json.dumps(arguments, sort_keys=True)))()
    print(result, file=sys.stderr, flush=True)
    send(method="notifications/message", params={"level": "error", "data": result})
    send(id=request_id, result=result)


start = (folder / "start").read_text() if (folder / "start").exists() else ""
misbehave(start)
for line in sys.stdin:
    request = json.loads(line)
    method = request.get("method")
    params = request.get("params", {})
    hello = {
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "scripted", "version": "1"},
    }
    if method == "initialize" and start != "stateless":
        assert params["capabilities"] == {}
        send(
            id=request["id"],
            result={**hello, "protocolVersion": params["protocolVersion"]},
        )
    elif method == "server/discover":
        modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        send(
            id=request["id"],
            result={**hello, **modern, "supportedVersions": ["2026-07-28"]},
        )
    elif method == "tools/list":
        # One tool to a page, so that a client has to follow the cursor.
        tools = json.loads((folder / "tools.json").read_text())
        index = int(params.get("cursor") or 0)
        more = {"nextCursor": str(index + 1)} if index + 1 < len(tools) else {}
        send(id=request["id"], result={"tools": tools[index : index + 1], **more})
    elif method == "tools/call":
        with (folder / "calls").open("a") as calls:
            print(params["name"], file=calls)
        call(request["id"], params["arguments"])
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
