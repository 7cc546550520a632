//! `hubdeck acl`.

use super::Target;
use crate::cli::{Failure, Places, print_json, print_table};
use crate::console::Acl;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the ACLs
    List {
        /// Only the rules that apply to this topic, by its name, a prefix or a wildcard
        #[arg(long, value_name = "NAME")]
        topic: Option<String>,
        /// Only the rules that apply to this principal, such as User:alice or just alice
        #[arg(long, value_name = "NAME")]
        principal: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(places: &Places, Args { command, target }: Args) -> Result<(), Failure> {
    let Command::List { topic, principal, json } = command;
    let principal = principal.map(|name| if name.contains(':') { name } else { format!("User:{name}") });
    let mut acls = target.open(places)?.list_acls()?;
    acls.retain(|acl| {
        topic.as_ref().is_none_or(|topic| acl.resource_kind == "Topic" && acl.covers_name(topic))
            && principal.as_ref().is_none_or(|principal| acl.covers_principal(principal))
    });
    let row = |acl: &Acl| {
        let permission = if acl.is_allowed { "allow" } else { "deny" };
        let pattern = if acl.is_prefix { "prefixed" } else { "literal" };
        let resource = acl.resource_kind.to_lowercase();
        [acl.principal.as_str(), permission, acl.operation, &resource, &acl.resource_name, pattern, &acl.host]
            .map(str::to_owned)
    };
    let header = ["principal", "permission", "operation", "resource", "name", "pattern", "host"];
    if json {
        let object = |acl: &Acl| serde_json::Value::from_iter(header.into_iter().zip(row(acl)));
        return print_json(&Vec::from_iter(acls.iter().map(object)));
    }
    print_table(header, acls.iter().map(row))
}
