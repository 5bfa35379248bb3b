use cargo_paceline::{build, cli, command, process};

fn main() -> std::process::ExitCode {
    build::wrapper::run_if_invoked()
        .or_else(command::run_if_invoked)
        .or_else(process::reaper::run_if_invoked)
        .unwrap_or_else(cli::main)
}
