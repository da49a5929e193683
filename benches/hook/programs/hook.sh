#!/bin/sh
# The least that a shell hook can do: parse the event, and look for the session's state.
session=$(jq -r .session_id)
test -e "$HOME/$session.json" || true
