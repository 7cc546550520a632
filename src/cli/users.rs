//! `hubdeck user`.

use std::io::{self, IsTerminal};

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{print_json, print_table};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::users::{DeleteUser, MECHANISMS, SetUser, checked_user_name};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the SCRAM users
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Create a user, or replace its password. The password is asked for, or is the first line of standard input
    Set {
        /// The user's name, without User:
        #[arg(value_parser = checked_user_name)]
        name: String,
        /// The mechanism that its clients log in with
        #[arg(long, value_parser = MECHANISMS, ignore_case = true, default_value = MECHANISMS[1])]
        mechanism: String,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Delete a user. Its ACLs and quotas stay
    Delete {
        /// The user's name
        name: String,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    match command {
        Command::List { json: true } => print_json(&Vec::from_iter(
            cluster
                .list_users()?
                .iter()
                .map(|user| json!({"name": user.name, "mechanisms": user.mechanisms})),
        )),
        Command::List { json: false } => print_table(
            ["name", "mechanisms"],
            cluster.list_users()?.into_iter().map(|user| [user.name, user.mechanisms.join(", ")]),
        ),
        Command::Set { name, mechanism, options } => {
            options.check_allowed(&cluster)?;
            let password = if options.is_dry_run() { String::new() } else { read_password()? };
            let mechanism = MECHANISMS[usize::from(mechanism.eq_ignore_ascii_case(MECHANISMS[1]))];
            options.run(paths, &cluster, &mut SetUser { name, mechanism, password: password.into() })
        }
        Command::Delete { name, options } => options.run(paths, &cluster, &mut DeleteUser(name)),
    }
}

fn read_password() -> Result<String, Failure> {
    let password = if io::stdin().is_terminal() {
        let typed = rpassword::prompt_password("Password: ")?;
        (rpassword::prompt_password("Again: ")? == typed)
            .then_some(typed)
            .ok_or("the two passwords differ, and nothing was changed")?
    } else {
        io::stdin().lines().next().transpose()?.unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
    };
    Some(password)
        .filter(|password| !password.is_empty())
        .ok_or_else(|| "the password is empty; type it, or pipe it to standard input".into())
}
