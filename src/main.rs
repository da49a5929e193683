use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    // Before clap: it is slower, and its usage errors exit 2, which would block a tool call.
    if args.next().is_some_and(|command| command == "hook") {
        claude_hooks::hook(args)
    } else {
        claude_hooks::command_line()
    }
}
