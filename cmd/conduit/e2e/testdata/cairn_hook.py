"""Stands in for both of Cairn's hooks, and fails on input outside their contract."""
import json
import os
import pathlib
import sys

path = pathlib.Path(__file__)
home, stopping = path.parent.parent, path.name == "stop_hook.py"


def note(line):
    with open(home / "calls", "a") as calls:
        calls.write(line + "\n")


if os.environ.get("CAIRN_ENABLED") == "0":
    note("off")
    sys.exit(0)

for name in ("CAIRN_PROXY_ENABLED", "CAIRN_NO_INJECT", "CAIRN_MODE", "TELEGRAM_BOT_TOKEN"):
    assert name not in os.environ, name
call = json.load(sys.stdin)
assert call["session_id"] and os.path.isdir(call["cwd"]) and isinstance(call["transcript_path"], str)

if not stopping:
    assert "CRASH" not in call["prompt"], "the index is corrupt"
    note("prompt " + call["session_id"])
    context = "<cairn_context>the kettle is blue</cairn_context>"
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": context}}))
    sys.exit(0)

answer, again = call["last_assistant_message"], call["stop_hook_active"]
assert isinstance(again, bool)
if '"ctx":"i"' in answer:
    # Wait for the test to have seen the answer in the chat.
    with open(home / "gate") as gate:
        gate.read()
    print(json.dumps({"decision": "block", "reason": "CAIRN CONTEXT: the meeting moved to Friday"}))
elif "[cm]: # '" not in answer:
    print(json.dumps({"decision": "block", "reason": "Response missing required memory block."}))
note(("restop " if again else "stop ") + call["session_id"])
