fn main() -> std::process::ExitCode {
    cargo_paceline::cli::main()
}
