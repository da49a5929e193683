"""The least that a Python hook can do: parse the event, and look for the session's state."""

import json
import os
import sys

session: str = json.load(sys.stdin)["session_id"]
os.path.exists(os.path.expanduser(f"~/{session}.json"))
