# What the modules evaluate to, as `{ <behaviour> = <whether it holds>; }`.
let
  inherit (import ./configurations.nix)
    lib
    pkgs
    evaluate
    host
    home
    job
    hostWithJob
    homeWithJob
    ;
  table = lib.importJSON ../../modules/hooks.json;

  hooks = options: (host options).claudeHooks.managedSettings.hooks;
  stopTimeout = options: (lib.head (lib.head (hooks options).Stop).hooks).timeout;
  settings = options: (host options).claudeHooks.settings;
  sockets = options: lib.attrNames (host options).systemd.sockets;
  claudeCode = version: pkgs.writeText "claude-code-${version}" "";

  isIllTyped = options: !builds (host options);
  mentions = text: lib.any (lib.hasInfix text);
  refuses =
    text: system:
    mentions text (lib.catAttrs "message" (lib.filter (check: !check.assertion) system.assertions));

  alice = arguments: (home arguments).home-manager.users.alice;
  declarative = package: {
    programs.claude-code = {
      enable = true;
      inherit package;
      settings.theme = "dark";
    };
  };
  withoutSettings.programs.claude-code = {
    enable = true;
    package = null;
  };
  installs =
    user:
    lib.hasInfix "--command" ((alice { inherit user; }).home.activation.claudeHooksInstall.data or "");

  oldClaudeCode = claudeCode "2.1.140" // {
    pname = "claude-code";
    version = "2.1.140";
  };
  withEtc =
    etc:
    (evaluate {
      claudeHooks.enable = true;
      environment = { inherit etc; };
    }).config;
  withPolicy = entry: withEtc { "claude-code/managed-settings.json" = entry; };
  builds = system: (builtins.tryEval system.system.build.toplevel.drvPath).success;
  policy = pkgs.writeText "policy" "{}";
in
{
  "every entry of the table is registered once" =
    lib.length (
      lib.concatLists (
        lib.attrValues (hooks {
          claudeCode.version = "9.0";
        })
      )
    ) == lib.length table.registrations;
  "hooks are registered whatever features are on" =
    hooks {
      loop.enable = false;
      handoff.enable = false;
    } == hooks { };
  "a newer event needs a known version" = !(hooks { } ? Interrupt);
  "a newer event comes with the version that added it" =
    hooks { claudeCode.version = "2.1.337"; } ? Interrupt
    && !(hooks { claudeCode.version = "2.1.336"; } ? Interrupt);
  "the version is read from a package" =
    hooks { claudeCode.package = claudeCode "2.1.358"; } ? Interrupt;
  "a wrapper with no version is accepted" =
    hooks { claudeCode.package = pkgs.writeText "claude" ""; } == hooks { };

  "the Stop timeout has the table's default" = stopTimeout { } == table.stopTimeoutSeconds;
  "the Stop timeout follows the free-form setting" =
    stopTimeout { settings.hooks.stop_timeout_seconds = 99; } == 99;
  "the Stop timeout takes every spelling of a duration" =
    map (text: stopTimeout { loop.stopTimeout = text; }) [
      "50m"
      "1H30M"
      "30 mins 1 hour"
      "1d 05s"
      "120"
      "1.5h"
      "2.0h"
      ".25 hours, 30s"
    ] == [
      3000
      5400
      5400
      86405
      120
      5400
      7200
      930
    ];

  "no default is written" = settings { } == { };
  "an option set to its default is written" =
    settings { loop.enable = true; } == { loop.enable = true; };
  "an option set to null is not" = settings { handoff.after = null; } == { };
  "protection is written under its keys" =
    settings {
      loop.protect = [ "ci/**" ];
      loop.protectTests = true;
    } == {
      loop = {
        protect = [ "ci/**" ];
        protect_tests = true;
      };
    };
  "the verdict's options are written under their keys" =
    settings {
      loop.check = "make test";
      loop.allowTestChanges = true;
      loop.replay = false;
    } == {
      loop = {
        check = "make test";
        allow_test_changes = true;
        replay = false;
      };
    };
  "typed and free-form settings merge" =
    settings {
      loop.hardMax = 9;
      settings.loop.stall_rounds = 5;
    } == {
      loop = {
        hard_max = 9;
        stall_rounds = 5;
      };
    };
  "a free-form setting beats a typed mkDefault" =
    settings {
      loop.hardMax = lib.mkDefault 9;
      settings.loop.hard_max = 5;
    } == {
      loop.hard_max = 5;
    };
  "a typed and a free-form setting that differ conflict" = isIllTyped {
    loop.hardMax = 9;
    settings.loop.hard_max = 5;
  };
  "good options evaluate" = !isIllTyped { loop.hardMax = 9; };
  "a misspelt option fails" = isIllTyped { loop.hardMaks = 9; };
  "a value out of range fails" = isIllTyped { snapshot.keep = 0; };
  "a relative status.dir fails" = isIllTyped {
    status.dir = "dots";
    service.users = [ "alice" ];
  };
  "a token given as a Nix path fails" = isIllTyped {
    service.perUser.alice = {
      listen = "[::1]:1";
      tokenFile = ./evaluation.nix;
    };
  };
  "a disabled module adds nothing" =
    let
      system = host { enable = false; };
    in
    system.environment.systemPackages == [ ]
    && system.systemd.sockets == { }
    && !mentions "claude" (lib.attrNames system.environment.etc);
  "disableAllHooks gets a warning" =
    mentions "disableAllHooks"
      (host { managedSettings.disableAllHooks = true; }).warnings;
  "a Claude Code that cannot loop gets a warning" =
    mentions "nix flake update" (host { claudeCode.version = "2.1.162"; }).warnings
    && (host { claudeCode.version = "2.1.163"; }).warnings == [ ];
  "and so does one that is only installed" =
    mentions "2.1.140 cannot"
      (evaluate {
        claudeHooks.enable = true;
        environment.systemPackages = [ oldClaudeCode ];
      }).config.warnings;
  "a policy file given with mkForce still wins, with a warning" =
    let
      system = withPolicy { source = lib.mkForce policy; };
    in
    mentions "dropIn" system.warnings && builds system;
  "a policy's source given with mkDefault fails" =
    !builds (withPolicy {
      source = lib.mkDefault policy;
    });
  "a policy's text given with mkDefault fails" =
    !builds (withPolicy {
      text = lib.mkDefault "{}";
    });
  "a policy's whole entry given with mkDefault fails" =
    !builds (withPolicy (lib.mkIf true (lib.mkDefault { text = "{}"; })));
  "a policy under another entry's name fails" =
    !builds (withEtc {
      other = {
        target = "claude-code/managed-settings.json";
        text = "{}";
      };
    });
  "a policy that is switched off does not" = builds (
    withPolicy (lib.mkIf false (lib.mkDefault { text = "{}"; }))
  );

  "a rebuild runs no tests" = !(host { }).claudeHooks.package.doCheck;
  "default.nix gives the modules' package" = import ../.. { } == (host { }).claudeHooks.package;
  "an overlay's package is used" =
    (evaluate {
      _module.args.pkgs = pkgs // {
        claude-hooks = pkgs.jq;
      };
    }).config.claudeHooks.package == pkgs.jq;

  "normal users get a socket, by their account name" =
    sockets { } == [
      "claude-hooks@alice"
      "claude-hooks@bob.b"
    ];
  "TCP without a token is refused" = refuses "needs" (host {
    service.perUser.alice.listen = "[::1]:1";
  });
  "a token in the store is refused" = refuses "Nix store" (host {
    service.perUser.alice.tokenFile = "${pkgs.writeText "token" ""}";
  });
  "one address for two users is refused" = refuses "one address" (host {
    service.perUser = lib.genAttrs [ "alice" "bob.b" ] (_: {
      listen = "[::1]:1";
      tokenFile = "/run/token";
    });
  });
  "one status.dir for two users is refused" = refuses "overwrite" (host {
    status.dir = "/srv/dots";
  });
  "an unknown user is refused" = refuses "alicia" (host {
    service.users = [ "alicia" ];
  });
  "settings for a user with no service are refused" = refuses "daemon" (host {
    service.perUser.daemon = { };
  });

  "nobody has a worker unasked" = (host { }).systemd.paths == { };
  "the queue's keys are written, and the worker's options are not" =
    settings {
      queue = {
        users = [ "alice" ];
        claudeArgs = [ "--model=opus" ];
        oauthTokenFile = "/run/token";
      };
    } == {
      queue.claude_args = [ "--model=opus" ];
    };
  "a good job gets no warning" =
    builds (hostWithJob { } { }) && (hostWithJob { } { }).warnings == [ ];
  "a job needs a task or a plan" =
    refuses "jobs.lints.task" (hostWithJob { task = null; } { })
    && builds (
      hostWithJob {
        task = null;
        plan = "PLAN.md";
      } { }
    );
  "a job needs a check or a goal" =
    refuses "jobs.lints.check" (hostWithJob { check = null; } { })
    && builds (
      hostWithJob {
        check = null;
        goal = "";
      } { }
    )
    && builds (hostWithJob { check = null; } { settings.loop.check = "make test"; });
  "a job's name must suit a branch" = refuses "jobs.My lints" (
    hostWithJob { } {
      jobs."My lints" = job // {
        user = "alice";
      };
    }
  );
  "a job's user needs a worker" = refuses "jobs.lints.user" (hostWithJob { user = "bob.b"; } { });
  "a worker's user must exist" = refuses "alicia" (
    hostWithJob { user = "alicia"; } { queue.users = [ "alicia" ]; }
  );
  "and be able to keep records" =
    lib.all
      (
        user:
        refuses "queue.users names ${user}" (host {
          queue.users = [ user ];
        })
      )
      [
        "gone"
        "daemon"
      ];
  "a job's check must not name the checkout" =
    refuses "jobs.lints.check names" (hostWithJob { check = "cd /srv/shop && make"; } { })
    && builds (hostWithJob { check = "/srv/shop-tools/test"; } { });
  "the worker has every profile of a login, in the same order" =
    lib.take 3 (hostWithJob { } { }).systemd.services.claude-hooks-worker-alice.path == [
      "/home/alice/.nix-profile"
      "/home/alice/.local/state/nix/profile"
      "/etc/profiles/per-user/alice"
    ];
  "a job that may be allowed nothing gets a warning" =
    mentions "queue.claudeArgs" (hostWithJob { claudeArgs = [ ]; } { }).warnings
    && lib.all (options: (hostWithJob { claudeArgs = [ ]; } options).warnings == [ ]) [
      { queue = { inherit (job) claudeArgs; }; }
      { managedSettings.permissions.defaultMode = "acceptEdits"; }
    ];
  "the worker's secrets are refused in the store, and as Nix paths" =
    lib.all
      (
        option:
        refuses "queue.${option} is in the Nix store" (hostWithJob { } { queue.${option} = "${policy}"; })
        && !builds (hostWithJob { } { queue.${option} = ./evaluation.nix; })
      )
      [
        "environmentFile"
        "oauthTokenFile"
      ];
  "and where environment.etc takes them from the store" =
    let
      system =
        entry:
        (evaluate {
          claudeHooks = {
            enable = true;
            queue.oauthTokenFile = "/etc/token";
          };
          environment.etc.token = entry;
        }).config;
    in
    refuses "queue.oauthTokenFile is in the Nix store" (system {
      text = "a-token";
      mode = "0400";
    })
    && builds (system {
      source = "/run/token";
    });
  "a policy that hides the worker's hooks is refused" =
    lib.all
      (
        managedSettings:
        refuses "managedSettings.${lib.head (lib.attrNames managedSettings)}" (
          hostWithJob { } { inherit managedSettings; }
        )
      )
      [
        { disableAllHooks = true; }
        { allowManagedHooksOnly = true; }
        { strictPluginOnlyCustomization = [ "hooks" ]; }
      ];
  "but not one that spares them, or on a host with no worker" =
    builds (hostWithJob { } { managedSettings.strictPluginOnlyCustomization = [ "skills" ]; })
    && builds (host {
      managedSettings.allowManagedHooksOnly = true;
    });
  "the worker follows a state folder that is moved" =
    (hostWithJob { } { service.perUser.alice.stateDir = "/data/100%"; })
    .systemd.paths.claude-hooks-worker-alice.pathConfig.DirectoryNotEmpty == "/data/100%%/queued-work";

  "home: a job's mistakes are refused" = refuses "jobs.lints.check" (homeWithJob {
    check = null;
  });
  "home: a job needs a worker" = refuses "queue.enable" (home {
    user.claudeHooks = {
      jobs.lints = job;
      queue.enable = false;
    };
  });
  "home: settings that hide a job's hooks are refused" =
    refuses "settings.disableAllHooks" (home {
      user = {
        imports = [ withoutSettings ];
        programs.claude-code.settings.disableAllHooks = true;
        claudeHooks.jobs.lints = job;
      };
    })
    && refuses "allowManagedHooksOnly" (home {
      system.claudeHooks = {
        enable = true;
        managedSettings.allowManagedHooksOnly = true;
      };
      user.claudeHooks.jobs.lints = job;
    });
  "home: a job that the host's key would pay for is refused" = refuses "who pays" (home {
    system.claudeHooks = {
      enable = true;
      queue = {
        users = [ "alice" ];
        environmentFile = "/run/key";
      };
    };
    user.claudeHooks.jobs.lints = job;
  });
  "home: a key that home.file takes from the store is refused" =
    let
      system =
        file:
        home {
          user = { config, ... }: {
            claudeHooks.queue.environmentFile = "/home/alice/.config/key";
            xdg.configFile.key = file config.lib.file;
          };
        };
    in
    refuses "queue.environmentFile is in the Nix store" (
      system (_: {
        text = "KEY=a-key";
      })
    )
    && builds (
      system (file: {
        source = file.mkOutOfStoreSymlink "/run/key";
      })
    );
  "home: a job goes to the state folder that the host's worker watches, or is refused" =
    let
      arguments = stateDir: {
        system.claudeHooks = {
          enable = true;
          queue.users = [ "alice" ];
          service.perUser.alice = { inherit stateDir; };
        };
        user = {
          claudeHooks.jobs.lints = job;
          xdg.stateHome = "/data";
        };
      };
    in
    refuses "perUser.alice.stateDir" (home (arguments null))
    && mentions "STATE_DIR=/data/claude-hooks" (alice (arguments "/data/claude-hooks"))
    .systemd.user.services.claude-hooks-job-lints.Service.Environment;
  "home: queue.wrapper finds Nix on another distribution" =
    mentions "/nix/var/nix/profiles/default/bin"
      (alice { }).systemd.user.services.claude-hooks-worker.Service.Environment;
  "home: a switch keeps the running worker" =
    (alice { }).systemd.user.services.claude-hooks-worker.Unit.X-SwitchMethod == "keep-old";
  "home: the host's worker replaces the user's" =
    (alice {
      system.claudeHooks = {
        enable = true;
        queue.users = [ "alice" ];
      };
    }).systemd.user.paths == { };
  "home: the worker is told of Claude Code's folder only if it is moved" =
    let
      isTold =
        user:
        mentions "CLAUDE_CONFIG_DIR"
          (alice { inherit user; }).systemd.user.services.claude-hooks-worker.Service.Environment;
    in
    !isTold { } && isTold { claudeHooks.claudeCode.configDir = "/data/claude"; };

  "home: the version follows programs.claude-code" =
    (alice { user = declarative (claudeCode "2.1.358"); }).programs.claude-code.settings.hooks
      ? Interrupt;
  "home: the hooks are merged on 25.11, which has no configDir" =
    (alice {
      system.home-manager.standsInFor = "25.11";
      user = declarative null;
    }).programs.claude-code.settings
      ? hooks;
  "home: install is not run when the hooks are merged" =
    !((alice { user = declarative null; }).home.activation ? claudeHooksInstall);
  "home: settings.json can stay the user's own beside programs.claude-code" = installs (
    declarative null
    // {
      claudeHooks.claudeCode.mergeSettings = false;
      home.file."/home/alice/.claude/settings.json".enable = false;
    }
  );
  "home: install is told the version" =
    lib.hasInfix "2.1.358"
      (alice { user.claudeHooks.claudeCode.version = "2.1.358"; })
      .home.activation.claudeHooksInstall.data;
  "home: of a longer version, install is told what it can read" =
    !lib.hasInfix "2.1.358.1"
      (alice { user.claudeHooks.claudeCode.version = "2.1.358.1"; })
      .home.activation.claudeHooksInstall.data;
  "home: with no settings of home-manager's, install is run" = installs withoutSettings;
  "home: unless merging is asked for" =
    !installs (withoutSettings // { claudeHooks.claudeCode.mergeSettings = true; });
  "home: a linked settings.json is the user's, under its absolute name too" = installs (
    { config, ... }:
    withoutSettings
    // {
      home.file."/home/alice/.claude/settings.json".source =
        config.lib.file.mkOutOfStoreSymlink "/dotfiles/settings.json";
    }
  );
  "home: a settings.json in the store gets a warning that names the option" =
    lib.all (user: mentions "programs.claude-code.settings" (home { inherit user; }).warnings)
      [
        { home.file.".claude/settings.json".text = "{}"; }
        {
          home.file.mine = {
            target = ".claude/settings.json";
            source = policy;
          };
        }
        (withoutSettings // { home.file.".claude/settings.json".text = "{}"; })
        (
          withoutSettings
          // {
            home.file."/home/alice/.claude/settings.json".source = ../../modules/hooks.json;
          }
        )
      ];
  "home: the other setups get none" = lib.all (user: (home { inherit user; }).warnings == [ ]) [
    { }
    withoutSettings
    (declarative null)
  ];
  "home: mergeSettings without programs.claude-code gets a warning, and install" =
    let
      user.claudeHooks.claudeCode.mergeSettings = true;
    in
    mentions "programs.claude-code.enable" (home { inherit user; }).warnings && installs user;
  "home: a Claude Code that cannot loop gets a warning" =
    lib.all (user: mentions "2.1.140 cannot" (home { inherit user; }).warnings)
      [
        (declarative oldClaudeCode)
        { home.packages = [ oldClaudeCode ]; }
      ];
  "home: locked is the host's alone" =
    !(builtins.tryEval (alice { user.claudeHooks.locked = [ ]; }).claudeHooks.enable).success;
  "home: TCP without a token is refused" = refuses "needs" (home {
    user.claudeHooks.service.listen = "[::1]:1";
  });
  "home: status.dir starts the service at login" =
    (alice { user.claudeHooks.status.dir = "~/dots"; })
    .systemd.user.services.claude-hooks.Install.WantedBy == [ "default.target" ];
  "home: a user whom the host does not serve keeps a user service" =
    (alice {
      system.claudeHooks = {
        enable = true;
        service.users = [ ];
      };
    }).systemd.user.services
      ? claude-hooks;
  "home: a status.dir that the host's service cannot write gets a warning" =
    mentions "statusDir"
      (home {
        system.claudeHooks.enable = true;
        user.claudeHooks.status.dir = "~/dots";
      }).warnings;
  "home: and none once the host allows it" =
    (home {
      system.claudeHooks = {
        enable = true;
        service.perUser.alice.statusDir = "~/dots";
      };
      user.claudeHooks.status.dir = "~/dots";
    }).warnings == [ ];
}
