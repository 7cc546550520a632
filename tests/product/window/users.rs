use serde_json::json;

use super::on_three_brokers;
use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::assert_in_no_file;

#[test]
fn a_new_user_gets_a_password_a_quota_and_the_acls_of_a_consumer() {
    let (mut window, sandbox) = on_three_brokers();
    sandbox.run("topic create orders");
    for label in ["Access", "Users", "Add user…"] {
        window.click(label);
    }
    window.fill("Name", "billing");
    let password = window.copy_with("Copy the password");
    window.see("This creates the user billing");
    window.click("Set the password");
    window.see_row(&["billing", "SCRAM-SHA-512"]);
    window.see_no("Close dialog");
    assert_in_no_file(sandbox.home.path(), &password);

    for label in ["Quotas", "Add quota…"] {
        window.click(label);
    }
    window.fill("User", "billing");
    window.fill("Fetch", "2 MiB");
    window.see("consumer_byte_rate: no limit → 2 MiB/s");
    window.click("Save");
    window.see_row(&["The user billing", "Fetch 2 MiB/s"]);

    for label in ["ACLs", "Add ACL…", "Consumer"] {
        window.click(label);
    }
    for (label, text) in [("Principal", "billing"), ("Topics", "orders"), ("Group", "invoices")] {
        window.fill(label, text);
    }
    window.see("These are the first ACLs for the topic orders");
    window.click("Add 3 ACLs");
    window.see("Added 3 ACLs");
    window.click("Topics");
    for label in ["Actions for orders", "Who can read or write?"] {
        window.click(label);
    }
    window.see_row(&["User:billing", "any host", "Read, Describe"]);
}

#[test]
fn a_rule_that_locks_out_this_login_needs_the_clusters_name() {
    let setup = &mut ProxiedWindow::new(|_| {});
    let window = &mut setup.window;
    for label in ["Access", "Add ACL…"] {
        window.click(label);
    }
    window.fill("Principal", "admin");
    for label in ["Cluster", "Alter"] {
        window.click(label);
    }
    window.see("User:ANONYMOUS, can then no longer change ACLs");
    assert!(!window.can_click("Add 1 ACL"));
    window.fill("Type staging to confirm", "staging");
    window.click("Add 1 ACL");
    window.see("Added 1 ACL");
    assert_eq!(setup.json_of("acl list")[0]["principal"], json!("User:admin"));
}
