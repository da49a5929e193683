# A declared job: its options, and the script with which its timer adds it.
{ lib, pkgs }:
let
  inherit (lib) mkOption types;
  inherit (import ./service.nix { inherit lib; }) absolutePath;
  features = import ./features.nix { inherit lib; };

  optional =
    type: description:
    mkOption {
      type = if type.check null then type else types.nullOr type;
      default = null;
      inherit description;
    };
  like = feature: optional features.${feature}.type;
  text = optional types.nonEmptyStr;
  count = optional types.ints.positive;
  switch =
    description:
    mkOption {
      type = types.bool;
      default = false;
      inherit description;
    };
  list =
    description:
    mkOption {
      type = types.listOf types.str;
      default = [ ];
      inherit description;
    };

  # Each is the flag of `job add` with that name.
  flags = {
    task = text "What to work on. It is needed unless there is a `plan`.";
    plan = text "A list of items to finish, as a path from `repository`.";
    base = text "The commit to start from, in place of the one that is checked out. If it is a branch, the job is accepted into that.";
    setup = text "A command that prepares the worktree, in place of `queue.setup`.";
    check = text "A command that must exit 0. A job needs this, `loop.check` or a `goal`.";
    goal = optional types.str ''What a reviewer must confirm. With `""`, it must confirm the task.'';
    criteria = text "What counts as done.";
    protect = list "Globs: nothing that matches may be added, changed or removed.";
    protectTests = switch "Whether the tests, their settings and the check's scripts are protected.";
    allowTestChanges = switch "Whether the task is meant to change tested behaviour.";
    rounds = count "The fewest rounds.";
    max = count "The most rounds after the first.";
    min = text ''The least working time, such as `"1h"`.'';
    deadline = text ''The most working time, or a time of day such as `"07:00"`, in place of `queue.deadline`.'';
    budget = like "loop.budget" "The most tokens to use.";
    reserve = like "loop.reserve" "The share of the subscription's week to leave unused.";
    confirmModel = text "The model that reviews the `goal`.";
    confirmReasoningEffort = like "loop.review.effort" "The reviewer's reasoning effort.";
    fresh = switch "Whether each item of the plan gets a new context; with no plan, each round.";
  };

  flagFor = option: "--${lib.replaceStrings lib.upperChars (map (c: "-${c}") lib.lowerChars) option}";
  wordsFor =
    option: value:
    if lib.isBool value then
      lib.optional value (flagFor option)
    else
      map (item: "${flagFor option}=${toString item}") (lib.remove null (lib.toList value));
in
{
  flags = map flagFor (lib.attrNames flags);

  option =
    more:
    mkOption {
      default = { };
      description = "Jobs that a timer adds to the queue. One is not added again until its last result is accepted or dropped.";
      type = types.attrsOf (
        types.submodule {
          options =
            flags
            // more
            // {
              repository = mkOption {
                type = absolutePath;
                description = "The git checkout, or a folder in it, to which the job belongs.";
              };
              onCalendar = mkOption {
                type = types.singleLineStr;
                example = "Mon 01:00";
                description = "When the job is added, as in systemd.time(7). A time that was missed is made up for.";
              };
              claudeArgs = list "Claude Code's flags, in place of `queue.claudeArgs`.";
            };
        }
      );
    };

  assertions = cfg: name: job: [
    {
      # The binary would shorten any other name, and two jobs might then share one.
      assertion = builtins.match "[a-z0-9]+(-[a-z0-9]+)*" name != null && lib.stringLength name <= 48;
      message = "claudeHooks.jobs.${name}: a job's name is its branch's too, so use up to 48 small letters and digits, with single hyphens between words.";
    }
    {
      assertion = job.task != null || job.plan != null;
      message = "claudeHooks.jobs.${name}.task is not set. Give a task or a plan.";
    }
    {
      assertion = job.check != null || job.goal != null || cfg.settings.loop.check or "" != "";
      message = "claudeHooks.jobs.${name}.check is not set, so its result would rest on the agent's word. Give a check or a goal.";
    }
    {
      # As `ensure_check_is_portable` in the binary, which a build cannot ask.
      assertion =
        builtins.match ".*${lib.escapeRegex (lib.removeSuffix "/" job.repository)}([^[:alnum:]._-].*)?" (
          toString job.check
        ) == null;
      message = "claudeHooks.jobs.${name}.check names ${job.repository}, so it would test the checkout and not the job's work. Use relative paths.";
    }
  ];

  # The binary and systemd read the settings first, so that a mistake fails the build and not the night.
  script =
    cfg: name: job:
    let
      option = "claudeHooks.jobs.${name}";
      add =
        more:
        lib.escapeShellArgs (
          [
            (lib.getExe cfg.package)
            "job"
            "add"
            "--recurring"
            "--name=${name}"
          ]
          ++ lib.concatMap (flag: wordsFor flag job.${flag}) (lib.attrNames flags)
          ++ more
          ++ [ "--" ]
          ++ job.claudeArgs
        );
      script = pkgs.writeShellScript "claude-hooks-job-${name}-unchecked" ''
        cd ${lib.escapeShellArg job.repository} && exec ${add [ ]}
      '';
      configFile = import ./config-file.nix { inherit lib pkgs; } cfg.package cfg.settings;
      canCheck = pkgs.stdenv.buildPlatform.canExecute pkgs.stdenv.hostPlatform;
    in
    pkgs.runCommand "claude-hooks-job-${name}" { preferLocalBuild = true; } ''
      ${lib.optionalString canCheck ''
        refuse() { echo "$1: ''${2#claude-hooks: }" >&2 && exit 1; }
        install -D ${configFile} etc/claude-hooks/config.toml
        said=$(HOME=$PWD CLAUDE_HOOKS_SYSTEM_DIR=$PWD/etc ${add [ "--only-validate" ]} 2>&1) || refuse ${option} "$said"

        calendar=${lib.escapeShellArg job.onCalendar}
        # systemd finds no time zones in a build.
        [[ ! -f ${pkgs.tzdata}/share/zoneinfo/''${calendar##* } ]] || calendar=''${calendar% *}
        said=$(${pkgs.systemd}/bin/systemd-analyze calendar -- "$calendar" 2>&1) || refuse ${option}.onCalendar "$said"
      ''}
      cp ${script} $out
    '';
}
