use std::process::ExitCode;

fn main() -> ExitCode {
    hubdeck::cli::run(|_, _| Err("this build has no window; run the sandbox with `hubdeck serve`".into()))
}
