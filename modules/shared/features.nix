# The typed options. Each stands for one key of config.toml and has the binary's default.
{ lib }:
let
  inherit (lib) types;
  duration = types.either types.ints.positive types.nonEmptyStr // {
    description = ''seconds, or a duration such as "1h 30m"'';
  };
in
{
  "loop.enable" = {
    key = "loop.enable";
    type = types.bool;
    default = true;
    description = "Whether `/persist` and `[[CC_LOOP …]]` keep a session working until its task is done.";
  };
  "loop.defaultMax" = {
    key = "loop.default_max";
    type = types.ints.between 1 100000;
    default = 50;
    description = "How many more rounds a loop with no `max` may take, once it has run as long as its `rounds` and `min` ask.";
  };
  "loop.hardMax" = {
    key = "loop.hard_max";
    type = types.ints.between 1 100000;
    default = 200;
    description = "The highest `max` that a loop may ask for.";
  };
  "loop.staleAfter" = {
    key = "loop.stale_after";
    type = duration;
    default = 7200;
    description = "How long a session may be inactive before its loop pauses.";
  };
  "loop.check" = {
    key = "loop.check";
    type = types.str;
    default = "";
    description = "The check of a loop that gives none: a shell command that must exit 0.";
  };
  "loop.allowTestChanges" = {
    key = "loop.allow_test_changes";
    type = types.bool;
    default = false;
    description = "Whether every loop may end as `done` although its check fails with the original tests.";
  };
  "loop.replay" = {
    key = "loop.replay";
    type = types.bool;
    default = true;
    description = "Whether a check that passes is run again, without the work and with the original tests. Switch it off for a check with side effects.";
  };
  "loop.checkTimeout" = {
    key = "loop.check_timeout";
    type = duration;
    default = 600;
    description = "How long a loop's `check` command may run.";
  };
  "loop.protect" = {
    key = "loop.protect";
    type = types.listOf types.nonEmptyStr;
    default = [ ];
    description = "Globs that every loop protects, besides its own: nothing that matches may be added, changed or removed.";
  };
  "loop.protectTests" = {
    key = "loop.protect_tests";
    type = types.bool;
    default = false;
    description = "Whether every loop protects the tests, their settings and the check's scripts.";
  };
  "loop.budget" = {
    key = "loop.budget";
    type = types.nullOr (types.either (types.ints.between 1000 1000000000000) types.nonEmptyStr) // {
      description = ''null, a number of tokens, or an amount such as "2M"'';
    };
    default = null;
    description = "The tokens that a loop may use if it gives no `budget`. When it is locked, no loop may have more.";
  };
  "loop.reserve" = {
    key = "loop.reserve";
    type = types.nullOr (types.strMatching "[0-9]{1,2}%") // {
      description = ''null, or a share such as "30%"'';
    };
    default = null;
    description = "The share of the subscription's week that a loop leaves unused if it gives no `reserve`. When it is locked, no loop may leave less.";
  };
  "loop.extraUsage" = {
    key = "loop.extra_usage";
    type = types.bool;
    default = false;
    description = "Whether an unattended loop may go on as paid extra usage once the subscription's limit is reached.";
  };
  "loop.away" = {
    key = "loop.away";
    type = types.bool;
    default = false;
    description = "Whether every loop declines the dialogs that nobody answers. When it is locked as false, no loop may.";
  };
  "loop.awayAfter" = {
    key = "loop.away_after";
    type = duration;
    default = 300;
    description = "How long a dialog waits for an answer in an `away` loop.";
  };
  "loop.retryAfter" = {
    key = "loop.retry_after";
    type = duration;
    default = 60;
    description = "The first wait after an API error that may pass. It doubles, up to 30 minutes.";
  };
  "loop.retryFor" = {
    key = "loop.retry_for";
    type = types.either types.ints.unsigned types.nonEmptyStr // {
      inherit (duration) description;
    };
    default = 43200;
    description = "How long a loop keeps trying again after API errors. With 0 it never does.";
  };
  "loop.stallRounds" = {
    key = "loop.stall_rounds";
    type = types.ints.between 2 100;
    default = 3;
    description = "Rounds in a row with no progress after which a loop pauses.";
  };
  "loop.stopTimeout" = {
    key = "hooks.stop_timeout_seconds";
    type = duration;
    default = (lib.importJSON ../hooks.json).stopTimeoutSeconds;
    description = "How long the Stop hook may run, check and review included. It is registered with this timeout.";
  };
  "loop.guidance" = {
    key = "extra_continuation_guidance";
    type = types.lines;
    default = "";
    description = "Text added to what the agent is told each time it is sent back.";
  };
  "loop.allowProjectCommands" = {
    key = "trust.project_commands";
    type = types.bool;
    default = true;
    description = "Whether a project's config file may name commands to run, once the user has trusted it.";
  };
  "loop.review.model" = {
    key = "goal.confirm_model";
    type = types.str;
    default = "opus";
    description = "The model that reviews a loop's `goal`.";
  };
  "loop.review.effort" = {
    key = "goal.confirm_reasoning_effort";
    type = types.enum [
      "low"
      "medium"
      "high"
      "xhigh"
      "max"
    ];
    default = "high";
    description = "The reviewer's reasoning effort.";
  };
  "loop.review.timeout" = {
    key = "goal.timeout_seconds";
    type = duration;
    default = 2400;
    description = "How long one review may take.";
  };

  "queue.hours" = {
    key = "queue.hours";
    type = types.nullOr types.nonEmptyStr;
    default = null;
    description = ''The part of each day in which jobs run, such as `"22:00-07:00"`. With `null` they run at any time.'';
  };
  "queue.deadline" = {
    key = "queue.deadline";
    type = duration;
    default = 14400;
    description = "The working time of a job that gives no `deadline`.";
  };
  "queue.setup" = {
    key = "queue.setup";
    type = types.str;
    default = "";
    description = "A command that prepares each job's worktree, such as `uv sync`.";
  };
  "queue.wrapper" = {
    key = "queue.wrapper";
    type = types.listOf types.str;
    default = [ ];
    description = ''A command around a job's set-up, Claude Code and check, such as `[ "nix" "develop" "-c" ]`.'';
  };
  "queue.claudeArgs" = {
    key = "queue.claude_args";
    type = types.listOf types.str;
    default = [ ];
    description = "Claude Code's flags for a job that gives none. They say what the agent may do.";
  };

  "snapshot.enable" = {
    key = "snapshot.enable";
    type = types.bool;
    default = true;
    description = "Whether the state of the work is saved before a compaction and restored after it.";
  };
  "snapshot.digestChars" = {
    key = "snapshot.digest_chars";
    type = types.ints.between 500 9000;
    default = 4000;
    description = "The most characters that a restore adds to the context.";
  };
  "snapshot.keep" = {
    key = "snapshot.keep";
    type = types.ints.between 1 1000;
    default = 20;
    description = "Snapshots kept for each session.";
  };

  "handoff.enable" = {
    key = "handoff.enable";
    type = types.bool;
    default = true;
    description = "Whether an idle session is woken to write a hand-off note before its prompt cache expires.";
  };
  "handoff.after" = {
    key = "handoff.after";
    type = types.nullOr duration;
    default = null;
    description = "Idle time before the wake, at most 24 hours. With `null` it follows from the cache's lifetime.";
  };
  "handoff.minContextTokens" = {
    key = "handoff.min_context_tokens";
    type = types.ints.between 0 100000000;
    default = 20000;
    description = "A session with a smaller context is not woken.";
  };
  "handoff.restoreOnClear" = {
    key = "handoff.restore_on_clear";
    type = types.bool;
    default = true;
    description = "Whether the note is given to the session that follows `/clear`.";
  };

  "status.enable" = {
    key = "status.enable";
    type = types.bool;
    default = true;
    description = "Whether hooks record what each session is doing.";
  };
  "status.dir" = {
    key = "status.dir";
    type = types.nullOr (types.strMatching "~?/.+");
    default = null;
    description = ''
      A folder, absolute or under `~/`, in which the service keeps a JSON file for each tmux session.
      The service then starts without waiting for a connection.
    '';
  };
  "status.details" = {
    key = "status.details";
    type = types.bool;
    default = false;
    description = "Whether the service also serves text from sessions: what each is asking, and the text of a loop's report.";
  };

  "notify.command" = {
    key = "notify.command";
    type = types.str;
    default = "";
    description = "A command that is run when a loop ends or needs you, and when a dialog has waited. It gets `$TITLE` and `$MESSAGE`, and the notice as JSON on stdin.";
  };
  "notify.after" = {
    key = "notify.after";
    type = duration;
    default = 60;
    description = "How long a dialog or a question waits before `notify.command` is run.";
  };
  "notify.terminal" = {
    key = "notify.terminal";
    type = types.bool;
    default = true;
    description = "Whether a loop's end or pause raises the terminal's own notification.";
  };

  "state.keepDays" = {
    key = "state.keep_days";
    type = types.ints.between 1 3650;
    default = 30;
    description = "Days after which old records are deleted.";
  };
}
