//! This machine's systemd, booted in a container with one user and no network but the model's.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{BINARY, Lab, Output, Release, Running, Signal, cannot_run, read, run, until, write};

const ROOT: &str = r#"
mkdir -p usr/lib etc/systemd/logind.conf.d var/lib/systemd/linger home/tester opt door
for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
cp /usr/lib/os-release etc; cp -r /etc/pam.d /etc/security /etc/login.defs etc; systemd-id128 new > etc/machine-id
printf 'root:x:0:0::/root:/bin/bash\nmessagebus:x:100:100::/:/bin/false\ntester:x:1000:1000::/home/tester:/bin/bash\n' > etc/passwd
printf 'root:x:0:\nmessagebus:x:100:\ntester:x:1000:\n' > etc/group
printf 'root:*:1::::::\ntester:*:1::::::\n' > etc/shadow
printf '[Login]\nKillUserProcesses=yes\nUserStopDelaySec=0\n' > etc/systemd/logind.conf.d/test.conf
touch var/lib/systemd/linger/tester; chmod 755 .; chmod 777 door
"#;
/// Two containers in one cgroup end each other's processes. It gets the name, and then the command.
const IN_OWN_CGROUP: &str = r#"
cgroup=$(findmnt -nf -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/$0
mkdir -p "$cgroup" && echo $$ > "$cgroup/cgroup.procs" && exec "$@"
"#;
/// Each connection is a login, and its end a logout.
const UNITS: [(&str, &str); 3] = [
    (
        "night.target",
        "[Unit]\nRequires=basic.target\nWants=dbus.service systemd-logind.service systemd-user-sessions.service door.service model.service\n",
    ),
    (
        "door.service",
        "[Unit]\nAfter=systemd-logind.service systemd-user-sessions.service\n[Service]\nExecStart=socat -t 300 UNIX-LISTEN:/door/login,fork \"EXEC:runuser -l tester\"\n",
    ),
    (
        "model.service",
        "[Service]\nExecStart=socat TCP-LISTEN:8080,bind=127.0.0.1,fork UNIX-CONNECT:/door/model\n",
    ),
];
const VARIABLES: &str = "ANTHROPIC_BASE_URL=http://127.0.0.1:8080\nCLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1\nCLAUDE_CODE_MAX_RETRIES=0\n";

pub struct Machine {
    root: PathBuf,
    booted: Option<Running>,
    _bridge: Running,
}

impl Machine {
    /// The user's home starts as a copy of the lab's. `None` where no container can be booted.
    pub fn boot(lab: &Lab) -> Option<Self> {
        let has_tools = run(
            lab.command("sh").args([
                "-c",
                "command -v systemd-nspawn && command -v socat && command -v dbus-daemon",
            ]),
            "",
        );
        if !rustix::process::geteuid().is_root() || has_tools.code != Some(0) {
            cannot_run(
                "a container needs root, systemd-nspawn, D-Bus and socat: run tests/nix/setup",
            );
            return None;
        }
        let root = lab.root().join(format!("machine-{}", std::process::id()));
        write(lab.dir().join(".config/environment.d/model.conf"), VARIABLES);
        write(lab.dir().join(".profile"), "PATH=$HOME/.local/bin:$PATH:/opt\n");
        lab.sh(&format!(
            "mkdir {0}; cd {0}; {ROOT} cp -a ~/. home/tester; chown -R 1000:1000 home/tester",
            root.display()
        ));
        for (name, text) in UNITS {
            write(root.join("etc/systemd/system").join(name), text);
        }
        let mut bridge = lab.command("socat");
        bridge.arg(format!("UNIX-LISTEN:{}/door/model,fork", root.display()));
        bridge.arg(lab.model.url.replace("http://", "TCP:"));
        let mut machine = Self { root, booted: None, _bridge: Running::start(&mut bridge, "") };
        machine.start();
        Some(machine)
    }

    fn start(&mut self) {
        let door = self.root.join("door/login");
        let _ = std::fs::remove_file(&door);
        let mut nspawn = Command::new("sh");
        nspawn.args(["-c", IN_OWN_CGROUP]).arg(self.name()).arg("systemd-nspawn");
        nspawn.env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1").arg("--directory").arg(&self.root);
        nspawn.args([
            "--quiet",
            "--bind-ro=/usr",
            "--private-network",
            "--register=no",
            "--keep-unit",
        ]);
        nspawn.arg(format!("--bind-ro={BINARY}:/opt/claude-hooks"));
        nspawn.arg(format!("--bind-ro={}:/opt/claude", Release::NEW.binary().display()));
        nspawn.args(["--link-journal=no", "--console=pipe", "--boot", "systemd.unit=night.target"]);
        let booted = self.booted.insert(Running::start(&mut nspawn, ""));
        until("the machine to boot", || {
            assert!(booted.is_running(), "{}{}", booted.stdout(), booted.stderr());
            door.exists()
        });
    }

    fn name(&self) -> &str {
        self.root.file_name().unwrap().to_str().unwrap()
    }

    fn halt(&mut self) {
        if let Some(booted) = self.booted.take().filter(Running::is_running) {
            booted.signal(Signal::TERM);
            booted.finish();
        }
    }

    pub fn reboot(&mut self) {
        self.halt();
        self.start();
    }

    /// Logs in, runs a shell line, and logs out.
    pub fn try_as_user(&self, line: &str) -> Output {
        use std::io::{Read, Write};
        let mut login = UnixStream::connect(self.root.join("door/login")).unwrap();
        writeln!(
            login,
            "(set -e; {line}\n) </dev/null >/door/stdout 2>/door/stderr; echo $?; exit"
        )
        .unwrap();
        let mut code = String::new();
        login.read_to_string(&mut code).unwrap();
        let printed = |name| read(self.root.join("door").join(name));
        Output {
            code: code.trim().parse().ok(),
            stdout: printed("stdout"),
            stderr: printed("stderr"),
        }
    }

    #[track_caller]
    pub fn as_user(&self, line: &str) -> String {
        self.try_as_user(line).success()
    }

    /// To look at it while nobody is logged in.
    pub fn in_home(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join("home/tester").join(path)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.halt();
        // nspawn leaves this behind where /run is no tmpfs.
        let _ = std::fs::remove_dir(Path::new("/run/systemd/nspawn/propagate").join(self.name()));
        let own = format!("*/{}", self.name());
        let mut find = Command::new("find");
        find.args(["/sys/fs/cgroup", "-type", "d", "(", "-path", &own, "-o", "-path"]);
        run(find.args([&format!("{own}/*"), ")", "-delete"]), "");
    }
}
