use super::*;
use crate::common::acls::{Acl, OPERATIONS, RESOURCE_KINDS};
use crate::common::wire::ErrorCode::{None as Allowed, TopicAuthorizationFailed as Denied};

/// Such as `allow User:alice Read Topic orders`. A name that ends in `+` is a prefix.
pub fn acl(words: &str) -> Acl {
    let [verdict, principal, operation, kind @ .., name] = &Vec::from_iter(words.split(' '))[..] else {
        panic!("{words}")
    };
    Acl {
        principal: principal.to_string(),
        resource_kind: RESOURCE_KINDS.iter().find(|known| **known == kind.join(" ")).unwrap(),
        resource_name: name.trim_end_matches('+').to_owned(),
        is_prefix: name.ends_with('+'),
        operation: OPERATIONS.iter().find(|known| *known == operation).unwrap(),
        is_allowed: *verdict == "allow",
        host: "*".to_owned(),
    }
}

impl TestBroker {
    /// Of the default space. Returns those that it had.
    pub(super) fn set_acls(&self, acls: impl IntoIterator<Item = Acl>) -> Vec<Acl> {
        let space = self.broker.anonymous().space;
        let before = self
            .broker
            .admin(&space)
            .change_access(|access| std::mem::replace(&mut access.acls, acls.into_iter().collect()));
        before.unwrap().iter().cloned().collect()
    }
}

/// The answers to a write, a read and a lookup.
fn outcomes(client: &mut TestClient) -> [ErrorCode; 3] {
    let written = client.produce("orders", &samples::batch(NOW, &["a"])).error_code.into();
    [written, client.fetch("orders", 0).error_code.into(), client.look_up("orders", false)]
}

fn started(configs: &[(&str, &str)]) -> TestBroker {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 1, &[]);
    broker.kill_and_restart_with(|options| {
        options.static_configs =
            configs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    })
}

#[test]
fn a_denial_wins_and_a_resource_with_an_acl_is_closed_to_everyone_else() {
    let broker = started(&[]);
    let mut client = broker.connect();
    for (acls, expected) in [
        (&["allow User:bob Read Topic other"][..], [Allowed; 3]),
        (&["allow User:bob Read Group orders"], [Allowed; 3]),
        (&["allow User:bob Read Topic orders-+"], [Allowed; 3]),
        (&["allow User:bob Read Topic orders"], [Denied; 3]),
        (&["allow User:bob Read Topic orders+"], [Denied; 3]),
        (&["deny User:bob Read Topic *"], [Denied; 3]),
        (&["allow User:ANONYMOUS Read Topic ord+"], [Denied, Allowed, Allowed]),
        (&["allow User:* All Topic *", "deny User:ANONYMOUS Read Topic o+"], [Allowed, Denied, Allowed]),
        (&["allow User:* All Topic orders", "deny User:* All Topic *"], [Denied; 3]),
    ] {
        broker.set_acls(acls.iter().map(|words| acl(words)));
        assert_eq!(outcomes(&mut client), expected, "{acls:?}");
    }
    for (host, expected) in [("127.0.0.1", Allowed), ("192.0.2.1", Denied)] {
        broker.set_acls([Acl { host: host.to_owned(), ..acl("allow User:* All Topic orders") }]);
        assert_eq!(outcomes(&mut client), [expected; 3]);
    }
}

#[test]
fn two_broker_configs_decide_the_rest_but_a_space_without_acls_stays_open() {
    let broker = started(&[("allow.everyone.if.no.acl.found", "false")]);
    assert_eq!(outcomes(&mut broker.connect()), [Allowed; 3]);
    broker.set_acls([acl("allow User:bob Read Topic other")]);
    assert_eq!(outcomes(&mut broker.connect()), [Denied; 3]);

    let broker = started(&[("super.users", "User:bob; User:ANONYMOUS")]);
    broker.set_acls([acl("deny User:* All Topic *")]);
    assert_eq!(outcomes(&mut broker.connect()), [Allowed; 3]);
}

#[test]
fn traffic_names_the_permission_that_was_lacking() {
    let broker = started(&[]);
    broker.set_acls([acl("allow User:* Read Topic orders")]);
    outcomes(&mut broker.connect());
    let explanation = broker.broker.read_traffic(0).exchanges.remove(0).problem.unwrap().explanation;
    assert!(
        explanation.contains("User:ANONYMOUS lacks the Write permission on the topic orders."),
        "{explanation}"
    );
}

#[test]
fn acls_stay_in_their_space_survive_a_kill_and_are_part_of_snapshots() {
    let broker = started(&[]);
    let key = broker.key("team");
    broker.set_acls([acl("deny User:* All Topic *")]);
    broker.broker.save_snapshot("closed", false).unwrap();
    let broker = broker.kill_and_restart();
    assert!(broker.connect().topics().is_empty());
    let mut other = broker.log_in(&key);
    other.create("orders", 1, &[]);
    assert_eq!(outcomes(&mut other), [Allowed; 3]);

    broker.set_acls([]);
    assert_eq!(broker.connect().topics(), ["orders"]);
    broker.broker.restore_snapshot("closed").unwrap();
    assert_eq!(outcomes(&mut broker.connect()), [Denied; 3]);
}
