//! The filter above the ACLs. A word finds the rules that contain it, and those that apply to what it names.

use crate::common::acls::Acl;

/// A rule must match every word.
pub struct AclFilter(Vec<Word>);

/// A word can name several things at once, such as a user and a topic.
struct Word {
    typed: String,
    lower_case: String,
    principal: Option<String>,
    is_operation: bool,
    is_host: bool,
    is_topic: bool,
    /// A topic, a group or any other resource, which need not exist.
    is_resource: bool,
}

impl AclFilter {
    pub fn new(filter: &str, acls: &[Acl], is_topic: impl Fn(&str) -> bool) -> Self {
        Self(filter.split_whitespace().map(|typed| Word::new(typed, acls, is_topic(typed))).collect())
    }

    pub fn matches(&self, acl: &Acl) -> bool {
        self.0.iter().all(|word| word.is_in(acl) || word.is_covered_by(acl))
    }

    /// Whether the rule has every word in its own text.
    pub fn is_spelled_out_in(&self, acl: &Acl) -> bool {
        self.0.iter().all(|word| word.is_in(acl))
    }

    /// The texts of a rule, in the order of the table's columns.
    pub fn cells(acl: &Acl) -> [&str; 6] {
        let permission = if acl.is_allowed { "Allow" } else { "Deny" };
        [&acl.principal, permission, acl.operation, acl.resource_kind, &acl.resource_name, &acl.host]
    }
}

impl Word {
    fn new(typed: &str, acls: &[Acl], is_topic: bool) -> Self {
        let lower_case = typed.to_lowercase();
        let as_user = if typed.starts_with("User:") { typed.to_owned() } else { format!("User:{typed}") };
        let mut principals = acls.iter().map(|acl| &acl.principal);
        let known = principals
            .find(|known| known.eq_ignore_ascii_case(typed) || known.eq_ignore_ascii_case(&as_user));
        let principal = known.cloned().or(typed.starts_with("User:").then_some(as_user));
        let (is_operation, is_host) = (Acl::is_operation(typed), typed.parse::<std::net::IpAddr>().is_ok());
        let is_keyword = ["allow", "deny", "topic", "group", "cluster"].contains(&lower_case.as_str());
        let has_own_rule = acls.iter().any(|acl| acl.resource_name != "*" && acl.covers_name(typed));
        let is_resource = has_own_rule || !(principal.is_some() || is_operation || is_host || is_keyword);
        Self { typed: typed.to_owned(), lower_case, principal, is_operation, is_host, is_topic, is_resource }
    }

    fn is_in(&self, acl: &Acl) -> bool {
        AclFilter::cells(acl).iter().any(|cell| cell.to_lowercase().contains(&self.lower_case))
    }

    fn is_covered_by(&self, acl: &Acl) -> bool {
        let is_of_kind = if self.is_topic { acl.resource_kind == "Topic" } else { self.is_resource };
        is_of_kind && acl.covers_name(&self.typed)
            || self.principal.as_ref().is_some_and(|principal| acl.covers_principal(principal))
            || self.is_operation && acl.covers_operation(&self.typed)
            || self.is_host && acl.host == "*"
    }
}

#[test]
fn a_word_finds_the_rules_that_apply_to_what_it_names() {
    let acl = |user: &str, operation, resource_kind, name: &str, is_prefix| Acl {
        principal: format!("User:{user}"),
        resource_kind,
        resource_name: name.to_owned(),
        is_prefix,
        operation,
        is_allowed: true,
        host: "*".to_owned(),
    };
    let acls = [
        acl("alice", "Read", "Topic", "team-a.", true),
        acl("ops", "All", "Topic", "*", false),
        acl("bob", "Write", "Topic", "team-b.", true),
        acl("bob", "Read", "Group", "*", false),
        acl("*", "Describe", "Topic", "public", false),
        Acl {
            is_allowed: false,
            host: "10.0.0.1".to_owned(),
            ..acl("bob", "Write", "Topic", "team-a.", false)
        },
    ];
    let cases: [(&str, &[usize]); 10] = [
        ("", &[0, 1, 2, 3, 4, 5]),
        ("team-a.events", &[0, 1]),
        ("TEAM-A.events", &[1, 3]),
        ("billing group", &[3]),
        ("alice", &[0, 4]),
        ("User:carol", &[4]),
        ("team-a.events write", &[1]),
        ("describe bob", &[2, 3, 4]),
        ("deny", &[5]),
        ("10.0.0.2", &[0, 1, 2, 3, 4]),
    ];
    for (typed, expected) in cases {
        let filter = AclFilter::new(typed, &acls, |name| name == "team-a.events");
        assert_eq!(
            Vec::from_iter((0..acls.len()).filter(|at| filter.matches(&acls[*at]))),
            expected,
            "{typed}"
        );
    }
}
