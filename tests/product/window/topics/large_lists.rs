use rdkafka::admin::{NewTopic, TopicReplication};

use crate::support::proxied_window::ProxiedWindow;

const FIGURES: [i16; 3] = [2, 32, 35];
const GROUP_DETAILS: [i16; 2] = [9, 15];
const LIST_GROUPS: i16 = 16;

#[test]
fn a_long_list_loads_details_for_the_rows_in_view_and_asks_no_group() {
    let setup = &mut ProxiedWindow::new(|external| {
        let names: Vec<String> = (0..400).map(|number| format!("topic-{number:03}")).collect();
        external.create_all(&Vec::from_iter(
            names.iter().map(|name| NewTopic::new(name, 1, TopicReplication::Fixed(1))),
        ));
        external.send("topic-333", &[(0, 0, "a"), (0, 0, "b")]);
        external.commit("reader", "topic-333", &[0]);
    });
    let was_asked_about =
        |name: &str| setup.proxy.requests(&FIGURES).iter().any(|request| request.contains(name));
    setup.window.see_row(&["topic-000", "1", "0", "0 B"]);
    assert!(was_asked_about("topic-000") && !was_asked_about("topic-333"));
    setup.window.fill("Filter topics", "333");
    setup.window.see_row(&["topic-333", "1", "2"]);
    assert!(!was_asked_about("topic-222"));
    assert!(
        setup.proxy.requests(&GROUP_DETAILS).is_empty() && setup.proxy.requests(&[LIST_GROUPS]).is_empty()
    );

    setup.window.fill("Filter topics", "topic");
    setup.window.click("Sort by Messages");
    setup.window.wait_until("every topic's figures", |_| was_asked_about("topic-222").then_some(()));
}

#[test]
fn a_topics_consumers_are_found_with_a_few_requests_however_many_groups_there_are() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.create("other", 1, &[]);
        std::thread::scope(|scope| {
            for number in 0..20 {
                scope.spawn(move || {
                    external.commit(
                        &format!("group-{number}"),
                        if number == 7 { "orders" } else { "other" },
                        &[0],
                    )
                });
            }
        });
    });
    setup.window.click("orders");
    setup.window.click("Consumers");
    setup.window.see_row(&["group-7", "classic", "Empty"]);
    setup.window.see_no_data("group-8");
    let asked = setup.proxy.requests(&GROUP_DETAILS);
    assert!(
        asked.iter().filter(|request| request.contains("group-8")).all(|request| request.contains("group-9")),
        "{asked:?}"
    );
}
