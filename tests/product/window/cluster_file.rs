use crate::support::proxied_window::ProxiedWindow;

#[test]
fn two_clusters_are_compared_and_one_is_made_to_match_the_other_and_exported() {
    let setup =
        &mut ProxiedWindow::new(|external| external.create("orders", 3, &[("retention.ms", "7200000")]));
    let (window, file) = (&mut setup.window, setup.home.path().join("cluster.toml"));
    window.click("default");
    window.create_topic("orders", "2");
    for label in ["Cluster actions", "Compare clusters…"] {
        window.click(label);
    }
    window.choose("Other cluster", "staging");
    window.see_row(&["Topic orders: partitions", "2", "3", "Topic orders: retention.ms", "not set", "2 h"]);
    window.click("Make default match…");
    window.see("takes 2 steps");
    window.click("Apply");
    window.see("Applied the settings of staging");

    window.command("Export the cluster");
    window.fill("File", &file.display().to_string());
    window.click("Export");
    window.see("cluster.toml");
    window.see_no("Close dialog");
    window.command("Apply a file");
    window.fill("File", &file.display().to_string());
    window.see("default already matches cluster.toml");
    assert_eq!(std::fs::read_to_string(file).unwrap(), setup.command("export").succeeded());
}
