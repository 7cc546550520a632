//! What commands print, and the question that they ask before harm.

use std::io::{self, IsTerminal, Write};

use comfy_table::{Table, presets};

use super::Failure;

/// A closed pipe is no error: its reader has what it wanted.
pub fn print(line: impl std::fmt::Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the result: {error}").into())
        }
        _ => Ok(()),
    }
}

/// For what is no result.
pub fn remark(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value)?)
}

pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Failure> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.map(str::to_uppercase));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print(table.trim_fmt())
}

/// Clients choose some of what is printed, and must not get to drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// For a command that shows what it will do and asks.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Consent {
    /// Show what would be done, and stop
    #[arg(long)]
    pub dry_run: bool,
    #[arg(from_global)]
    yes: bool,
}

/// Call after printing the preview. False is a dry run; a refusal is a failure.
pub fn confirm(consent: Consent, question: &str) -> Result<bool, Failure> {
    if consent.dry_run || consent.yes {
        return Ok(!consent.dry_run);
    }
    if !io::stdin().is_terminal() {
        return Err("nothing was changed, since there is no terminal to ask on; add --yes to go ahead".into());
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_ascii_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        _ => Err("nothing was changed".into()),
    }
}
