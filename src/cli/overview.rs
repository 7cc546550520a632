//! The list of commands in `hubdeck --help`, in groups. clap would print them as one list.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 5] = [
    ("Topics and messages", "topic browse produce group schema stats timeline trace dead-letters copy"),
    (
        "Running a cluster",
        "health config broker reassign elect transaction acl user quota connector export apply diff history",
    ),
    ("Connections", "connection mask"),
    ("The sandbox", "serve status stop space key rest snapshot fast-forward"),
    ("Testing an application", "traffic fault case sweep"),
];

pub fn with_groups(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        // A build without the window lacks most of them.
        let members = names.split(' ').filter_map(|name| command.find_subcommand(name));
        for (at, member) in members.enumerate() {
            if at == 0 {
                let _ = writeln!(template, "\n{header}{title}:{header:#}");
            }
            let (name, about) = (member.get_name(), member.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:<14}{literal:#}{about}");
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}");
    command.help_template(template)
}

#[test]
fn the_help_lists_every_command_once() {
    let mut command = with_groups(<super::Cli as clap::CommandFactory>::command());
    let visible = command.get_subcommands().filter(|one| !one.is_hide_set());
    let names = Vec::from_iter(visible.map(|one| one.get_name().to_owned()));
    let help = command.render_help().to_string();
    for name in names {
        assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "{name} in {help}");
    }
    assert!(help.contains("The sandbox:\n  serve ") && help.contains("--data-dir"), "{help}");
}

#[test]
fn a_commands_own_help_has_the_summary_from_the_list() {
    let summaries = |command: &Command| {
        Vec::from_iter(command.get_subcommands().map(|one| one.get_about().map(ToString::to_string)))
    };
    let mut command = <super::Cli as clap::CommandFactory>::command();
    let listed = summaries(&command);
    command.build();
    assert_eq!(summaries(&command)[..listed.len()], listed);
}
