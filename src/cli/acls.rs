//! `hubdeck acl`.

use super::change::ChangeOptions;
use super::output::{or_dash, print, print_json, print_table, remark};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::acls::{
    Acl, AclForm, AddAcls, NO_ACL_NOTE, Preset, PresetForm, RemoveAcls, SUPER_USERS_NOTE, grants_of,
    grants_on, learn,
};
use crate::client::change::Change;
use crate::client::cluster_file::ClusterFile;
use crate::client::kafka::Cluster;
use crate::common::control::{Control, ControlRequest, Usage};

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
    /// Show who may use a topic, or what a principal may do, after prefixes, wildcards and denials
    #[command(group = clap::ArgGroup::new("subject").required(true).multiple(true))]
    Check {
        /// Who may use this topic
        #[arg(long, value_name = "NAME", group = "subject")]
        topic: Option<String>,
        /// What this principal may do, such as User:alice or just alice. With --topic, only on that topic
        #[arg(long, value_name = "NAME", group = "subject")]
        principal: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the smallest set of ACLs for what the sandbox's clients have done, as a file for `hubdeck apply`
    Learn {
        /// Only what clients with this client.id did, or with one that starts with it
        #[arg(long, value_name = "ID")]
        client: Option<String>,
        /// Write the ACLs for this principal, such as the application's user in production
        #[arg(long = "as", value_name = "NAME")]
        principal: Option<String>,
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
    /// The usual operations of a kind of application, in place of --operation
    #[arg(long, conflicts_with_all = ["operations", "cluster"])]
    preset: Option<Kind>,
    /// The topics that a transactional or a Streams application writes, with commas
    #[arg(long, value_name = "NAMES", conflicts_with = "operations")]
    output_topic: Option<String>,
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

/// The first two are the --producer and --consumer options of kafka-acls.sh.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Write, Describe and Create on the topic, and Write and Describe on a transactional id
    Producer,
    /// Read and Describe on the topic, and Read on the group
    Consumer,
    /// Write and Describe on --output-topic and --transactional-id, and a consumer's on --topic and --group
    Transactional,
    /// Read on --topic and --group, Write on --output-topic, and its internal topics. --group is the application id
    Streams,
}

impl Rules {
    fn acls(&self, request: fn(&AclForm) -> Result<Vec<Acl>, String>) -> Result<Vec<Acl>, String> {
        let given = |text: &Option<String>| text.clone().unwrap_or_default();
        let common = AclForm {
            principal: self.principal.clone(),
            is_prefix: self.prefix,
            is_allowed: !self.deny,
            host: given(&self.host),
            ..AclForm::default()
        };
        if let Some(kind) = self.preset {
            let preset =
                [Preset::Producer, Preset::Consumer, Preset::Transactional, Preset::Streams][kind as usize];
            let [topics, output_topics, group, transactional_id] =
                [&self.topic, &self.output_topic, &self.group, &self.transactional_id].map(given);
            return PresetForm { preset, common, topics, output_topics, group, transactional_id }
                .acls(request);
        }
        let (cluster, mut acls) = (self.cluster.then(String::new), Vec::new());
        for (resource_kind, name) in AclForm::RESOURCE_KINDS.into_iter().zip([
            &self.topic,
            &self.group,
            &cluster,
            &self.transactional_id,
        ]) {
            let Some(name) = name else { continue };
            let mut form = AclForm { resource_kind, resource_name: name.clone(), ..common.clone() };
            for operation in &self.operations {
                form.choose_operation(operation)?;
            }
            acls.extend(request(&form)?);
        }
        Ok(acls)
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
        Command::Check { topic, principal, json } => {
            return check(&target.open(paths)?, topic, principal, json);
        }
        Command::Learn { client, principal } => {
            let space = target.sandbox_space().unwrap_or_else(|| {
                usage_error("only the sandbox sees what its clients do, so leave out -c and -b")
            });
            return print_learned(
                paths,
                space,
                &client.unwrap_or_default(),
                principal.map(checked_principal),
            );
        }
        Command::Add(rules) => (Box::new(AddAcls::new(acls_of(&rules, AclForm::request))), rules.options),
        Command::Remove(rules) => {
            (Box::new(RemoveAcls::new(acls_of(&rules, AclForm::removal_request))), rules.options)
        }
    };
    options.run(paths, &target.open(paths)?, &mut *change)
}

fn print_learned(paths: &Paths, space: &str, client: &str, principal: Option<String>) -> Result<(), Failure> {
    let (sandbox, status) = paths.find_sandbox()?;
    status.named_space(space)?;
    let mut usage: Usage = <dyn Control>::query(&sandbox, ControlRequest::Usage)?;
    if usage.is_partial {
        return Err("the clients have used too many names to keep them all; run `hubdeck traffic --forget`, and then one application".into());
    }
    usage.uses.retain(|one| one.space == space && one.client_id.starts_with(client));
    // An empty list in the file would make `apply --prune` delete every ACL.
    if usage.uses.is_empty() {
        return Err(format!(
            "nothing is recorded of such a client in the space {space}; run the application first"
        )
        .into());
    }
    if let Some(principal) = principal {
        usage.uses.iter_mut().for_each(|one| one.principal.clone_from(&principal));
    } else if usage.uses.iter().any(|one| one.principal == "User:ANONYMOUS") {
        remark(
            "Clients without a login are User:ANONYMOUS. Add --as NAME to write the ACLs for their user in production.",
        );
    }
    print(ClusterFile { acls: Some(learn(usage.uses.iter())), ..ClusterFile::default() }.to_toml().trim_end())
}

fn checked_principal(principal: String) -> String {
    AclForm { principal, ..AclForm::default() }
        .checked_principal()
        .unwrap_or_else(|problem| usage_error(&problem))
}

fn check(
    cluster: &Cluster,
    topic: Option<String>,
    principal: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let acls = cluster.list_acls()?;
    let grants = match (&topic, principal.map(checked_principal)) {
        (Some(topic), Some(principal)) => {
            let mut grants = grants_on(&acls, topic);
            let is_named = grants.iter().any(|grant| grant.principal == principal);
            grants.retain(|grant| grant.principal == if is_named { &principal } else { "User:*" });
            grants
        }
        (Some(topic), None) => grants_on(&acls, topic),
        (None, principal) => grants_of(&acls, &principal.unwrap_or_default()),
    };
    let has_no_acl = topic.is_some_and(|topic| grants_on(&acls, &topic).is_empty());
    remark(if has_no_acl { NO_ACL_NOTE } else { SUPER_USERS_NOTE });
    if json {
        return print_json(&grants);
    }
    let listed = |operations: &[&str]| or_dash(Some(operations.join(", ")).filter(|text| !text.is_empty()));
    let rows = grants
        .into_iter()
        .map(|one| [one.principal, one.host, one.resource, listed(&one.allowed), listed(&one.denied)]);
    print_table(["principal", "host", "resource", "allowed", "denied"], rows)
}

fn list(
    cluster: &Cluster,
    topic: Option<String>,
    principal: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let principal = principal.map(checked_principal);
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
