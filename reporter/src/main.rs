fn main() -> std::process::ExitCode {
    cargo_paceline::build::wrapper::run_if_invoked().unwrap_or_else(cargo_paceline::cli::main)
}
