//! `hubdeck acl`.

use super::change::ChangeOptions;
use super::output::{print_json, print_table};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::acls::{Acl, AclForm, AddAcls, RemoveAcls};
use crate::client::change::Change;
use crate::client::kafka::Cluster;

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
    /// Add ACLs
    Add(Rules),
    /// Remove ACLs. Give the same options that added them
    Remove(Rules),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("resource").required(true).multiple(true))]
struct Rules {
    /// Who the ACLs are for, such as User:alice or just alice
    #[arg(long, value_name = "NAME")]
    principal: String,
    /// An operation, such as Read, Write, Describe or All. May be repeated
    #[arg(long = "operation", value_name = "OP", value_delimiter = ',', required_unless_present = "preset")]
    operations: Vec<String>,
    /// The usual operations of a producer or a consumer, in place of --operation
    #[arg(long, conflicts_with_all = ["operations", "cluster"], requires = "topic")]
    preset: Option<Preset>,
    /// A topic, or * for all topics
    #[arg(long, value_name = "NAME", group = "resource")]
    topic: Option<String>,
    /// A group, or * for all groups
    #[arg(long, value_name = "NAME", group = "resource", required_if_eq("preset", "consumer"))]
    group: Option<String>,
    /// A transactional id, or * for all of them
    #[arg(long, value_name = "NAME", group = "resource")]
    transactional_id: Option<String>,
    /// The cluster itself
    #[arg(long, group = "resource")]
    cluster: bool,
    /// Treat each resource name as a prefix
    #[arg(long)]
    prefix: bool,
    /// Deny the operations, in place of allowing them
    #[arg(long)]
    deny: bool,
    /// Only for clients at this IP address [default: any]
    #[arg(long, value_name = "ADDRESS")]
    host: Option<String>,
    #[command(flatten)]
    options: ChangeOptions,
}

/// The same as the --producer and --consumer options of kafka-acls.sh.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// Write, Describe and Create on the topic, and Write and Describe on a transactional id
    Producer,
    /// Read and Describe on the topic, and Read on the group
    Consumer,
}

impl Rules {
    fn acls(&self, request: fn(&AclForm) -> Result<Vec<Acl>, String>) -> Result<Vec<Acl>, String> {
        let cluster = self.cluster.then(String::new);
        let mut acls = Vec::new();
        for (resource_kind, name) in AclForm::RESOURCE_KINDS.into_iter().zip([
            &self.topic,
            &self.group,
            &cluster,
            &self.transactional_id,
        ]) {
            let Some(name) = name else { continue };
            let mut form = AclForm {
                principal: self.principal.clone(),
                resource_kind,
                resource_name: name.clone(),
                is_prefix: self.prefix,
                operations: Default::default(),
                is_allowed: !self.deny,
                host: self.host.clone().unwrap_or_default(),
            };
            for operation in self.operations_on(resource_kind)? {
                form.choose_operation(operation)?;
            }
            acls.extend(request(&form)?);
        }
        Ok(acls)
    }

    fn operations_on(&self, resource_kind: &str) -> Result<Vec<&str>, String> {
        Ok(match (self.preset, resource_kind) {
            (None, _) => self.operations.iter().map(String::as_str).collect(),
            (Some(Preset::Producer), "Topic") => vec!["Write", "Describe", "Create"],
            (Some(Preset::Producer), "Transactional id") => vec!["Write", "Describe"],
            (Some(Preset::Consumer), "Topic") => vec!["Read", "Describe"],
            (Some(Preset::Consumer), "Group") => vec!["Read"],
            (Some(_), kind) => {
                return Err(format!(
                    "that preset has no ACLs for a {}; use --operation for that resource",
                    kind.to_lowercase()
                ));
            }
        })
    }
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let acls_of = |rules: &Rules, request: fn(&AclForm) -> _| {
        rules.acls(request).unwrap_or_else(|problem| usage_error(&problem))
    };
    let (mut change, options): (Box<dyn Change>, _) = match command {
        Command::List { topic, principal, json } => {
            return list(&target.open(paths)?, topic, principal, json);
        }
        Command::Add(rules) => (Box::new(AddAcls::new(acls_of(&rules, AclForm::request))), rules.options),
        Command::Remove(rules) => {
            (Box::new(RemoveAcls::new(acls_of(&rules, AclForm::removal_request))), rules.options)
        }
    };
    options.run(paths, &target.open(paths)?, &mut *change)
}

fn list(
    cluster: &Cluster,
    topic: Option<String>,
    principal: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let principal = principal.map(|principal| {
        let form = AclForm { principal, ..AclForm::default() };
        form.checked_principal().unwrap_or_else(|problem| usage_error(&problem))
    });
    let mut acls = cluster.list_acls()?;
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
