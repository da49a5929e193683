use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    // Before clap: it is slower, and its usage errors exit 2, which would block a tool call.
    match args.next() {
        Some(command) if command == "hook" => claude_hooks::hook(args),
        Some(command) if command == claude_hooks::WATCHDOG => claude_hooks::watchdog(args),
        Some(command) if command == claude_hooks::PRIVATE_VIEW => claude_hooks::private_view(args),
        Some(command) if command == claude_hooks::COURIER => claude_hooks::courier(),
        Some(command) if command == claude_hooks::WITNESS => claude_hooks::witness(),
        Some(command) if command == claude_hooks::KEEPER => claude_hooks::keeper(args),
        Some(command) if command == claude_hooks::LAST_WORDS => claude_hooks::last_words(args),
        None => claude_hooks::bare_hook().unwrap_or_else(claude_hooks::command_line),
        _ => claude_hooks::command_line(),
    }
}
