//! A group that is stuck on a message.

use crate::support::proxied_window::ProxiedWindow;

#[test]
fn a_stuck_group_is_marked_and_its_message_is_skipped_once_its_consumer_has_stopped() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.send("orders", &[(0, 0, "fine"), (0, 0, "poison")]);
        external.commit("billing", "orders", &[1]);
    });
    let member = setup.external.join("billing", "orders", "classic");
    let window = &mut setup.window;
    window.click("Groups");
    window.click("billing");
    window.see("Now: 1 behind");
    setup.external.send("orders", &[(0, 0, "waiting")]);
    window.see("The group is stuck at offset 1 in partition 0 of orders");
    window.click("Groups");
    window.see_row(&["orders", "2", "Stuck"]);
    window.click("Stuck");
    window.see("Close the inspector");
    window.see("poison");

    window.command("billing");
    window.click("Skip this message…");
    window.see("Stop its consumers first");
    assert!(!window.can_click("Skip the message"));
    drop(member);
    window.click("Skip the message");
    window.see_no("Skip this message…");
    assert_eq!(setup.external.committed("billing", "orders", 1), [2]);

    window.click("History");
    window.see("Moved the group billing past the message at offset 1 in partition 0 of orders");
    window.click("Undo…");
    window.click("Undo the change");
    window.see_row(&["Undo", "Reset 1 offset of the group billing"]);
    window.see_row(&[
        "Undone",
        "Moved the group billing past the message at offset 1 in partition 0 of orders",
    ]);
    assert_eq!(setup.external.committed("billing", "orders", 1), [1]);
}
