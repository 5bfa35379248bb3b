use cargo_paceline::cli;

fn main() -> std::process::ExitCode {
    cli::run_if_copy().unwrap_or_else(cli::main)
}
