use super::on_three_brokers;
use crate::support::external_client::ExternalClient;
use crate::support::proxied_window::ProxiedWindow;

#[test]
fn a_finding_leads_to_the_partitions_and_to_the_action_that_mends_it() {
    let (mut window, sandbox) = on_three_brokers();
    sandbox.run("topic create orders --partitions 3 --set min.insync.replicas=2");
    for line in ["broker stop 2", "broker stop 3"] {
        sandbox.run(line);
    }
    window.see_row(&["Writes fail", "orders"]);
    window.click("Health");
    window.see_row(&[
        "Show partitions",
        "Critical",
        "orders",
        "Partitions 0, 1, 2 have fewer replicas in sync*",
    ]);
    window.click("Show partitions");
    window.see_row(&["Replicas", "3"]);
    window.see("broker 2, 3 out");

    for line in ["broker start 2", "broker start 3"] {
        sandbox.run(line);
    }
    window.click("Health");
    window.click("Elect preferred leaders…");
    window.see("Broker 1 leads 2 fewer");
    window.click("Elect");
    window.see_no("2 partitions");
}

#[test]
fn a_saved_cluster_opens_on_its_health_and_the_sidebar_keeps_its_state() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[("unclean.leader.election.enable", "true")])
    });
    let window = &mut setup.window;
    window.click("default");
    window.click("staging");
    window.see("With unclean elections");
    window.click("default");
    window.see("The cluster staging had a ");
}

#[test]
fn the_create_form_warns_of_what_the_new_topic_would_inherit() {
    let (mut window, sandbox) = on_three_brokers();
    sandbox.run("config set --cluster-default min.insync.replicas=2 --yes");
    window.click("Create topic…");
    window.fill("Name", "orders");
    window.fill("Replication factor", "2");
    window.see("min.insync.replicas needs every replica");
}

#[test]
fn a_rate_is_remembered_on_other_pages_and_an_open_transaction_shows_in_its_partition() {
    let (mut window, sandbox) = on_three_brokers();
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("payments", 1, &[]);
    window.click("payments");
    window.click("Partitions");
    window.wait_until("a rate", |window| {
        external.send("payments", &[(0, 0, "paid")]);
        (!window.texts().iter().any(|text| text.contains("have arrived so far"))).then_some(())
    });
    let _producer = external.begin_transaction("pay-1", "payments");
    let stable = sandbox.json("topic describe payments --json")["partitions"][0]["last_stable"].to_string();
    window.click("Groups");
    window.click("Brokers");
    window.see("payments");
    window.command("payments");
    window.click("Partitions");
    window.wait_until("the last stable offset", |window| window.texts().contains(&stable).then_some(()));
}
