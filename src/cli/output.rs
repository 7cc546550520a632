//! What commands print, and the question that they ask before a destructive change.

use std::io::{self, IsTerminal, Write};

use comfy_table::{Table, presets};

use super::Failure;

/// A closed pipe is not an error: a reader such as `head` has read all that it wants.
pub fn print(line: impl std::fmt::Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the result: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Prints to standard error, which is for everything but results.
pub fn remark(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(warning: impl std::fmt::Display) {
    remark(format_args!("hubdeck: warning: {}", printable(&warning.to_string())));
}

pub fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".to_owned())
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value)?)
}

pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Failure> {
    print_rows(header.map(str::to_owned), rows)
}

/// For a table whose columns depend on the options.
pub fn print_rows(
    header: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> Result<(), Failure> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.into_iter().map(|title| printable(&title).to_uppercase()));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    print(table.trim_fmt())
}

/// Clients choose some of what is printed, so control characters are replaced before they reach the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

// For a command that shows what it will do and asks. As a doc comment, this would replace the command's own summary.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct ConfirmOptions {
    /// Show what would be done, and stop
    #[arg(long)]
    pub dry_run: bool,
    #[arg(from_global)]
    yes: bool,
}

/// Call after printing the preview. Returns false for a dry run, and an error if the user declines.
pub fn confirm(confirmation: ConfirmOptions, question: &str) -> Result<bool, Failure> {
    ask(confirmation, &format!("{question} [y/N]"), |answer| {
        ["y", "yes"].contains(&&*answer.to_ascii_lowercase())
    })
}

/// As [`confirm`], but the user must type the name.
#[cfg(feature = "console")]
pub fn confirm_by_name(confirmation: ConfirmOptions, name: &str) -> Result<bool, Failure> {
    ask(confirmation, &format!("Type {} to go ahead:", printable(name)), |answer| answer == name)
}

fn ask(
    confirmation: ConfirmOptions,
    prompt: &str,
    is_consent: impl Fn(&str) -> bool,
) -> Result<bool, Failure> {
    if confirmation.dry_run || confirmation.yes {
        return Ok(!confirmation.dry_run);
    }
    if !io::stdin().is_terminal() {
        return Err("nothing was changed, since there is no terminal to ask on; add --yes to go ahead".into());
    }
    write!(io::stderr(), "{prompt} ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    is_consent(answer.trim()).then_some(true).ok_or_else(|| "nothing was changed".into())
}
