//! The system's ssh with a real sshd, and a real SOCKS5 proxy.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use serde_json::Value;

use super::bastion::Bastion;
use super::cluster::Cluster;
use crate::support::lasting_port;
use crate::support::process::{Running, Serve, run};
use crate::support::{timeout, wait_for};

fn by_far_name(name: &str, address: &str) -> String {
    format!("{name}.far.test:{}", address.rsplit(':').next().unwrap())
}

/// A sandbox in the bastion's home folder that has the topic `t`, and its address behind the bastion.
fn far_sandbox(bastion: &Bastion) -> (Serve, String) {
    let serve = Serve::start(bastion.home(), &["--advertise", "kafka-1.far.test"]);
    run(&mut bastion.command("topic create t --partitions 1"), "").succeeded();
    let bootstrap = by_far_name("kafka-1", &serve.bootstrap);
    (serve, bootstrap)
}

fn see_no_tunnel(bastion: &Bastion) {
    wait_for("the tunnel to end", || (bastion.open_sessions() == 0).then_some(()));
}

#[test]
fn three_brokers_and_a_registry_whose_names_only_the_jump_host_knows_share_one_login() {
    let (cluster, bastion) = (Cluster::with_every_node(), Bastion::start());
    let (_registry, _) = far_sandbox(&bastion);
    let status: Value =
        serde_json::from_str(&run(&mut bastion.command("status --json"), "").succeeded()).unwrap();
    // The sandbox answers HTTP requests only under the name that it advertises.
    let registry = by_far_name("kafka-1", status["schema_registry_url"].as_str().unwrap());
    let settings = format!("bootstrap.servers={}\nschema.registry.url=http://{registry}", cluster.far);
    std::fs::write(bastion.home().join("settings"), settings).unwrap();
    let command = |line: &str, input: &str| run(&mut bastion.command(line), input).succeeded();
    command("connection import settings --name far --ssh bastion", "");
    let checked = command("connection check far", "");
    for expected in
        ["the jump host bastion", "Answers at kafka-3.far.test", "0 subjects", "Connected to 3 brokers"]
    {
        assert!(checked.contains(expected), "{checked}");
    }
    assert_eq!(bastion.logins(), 1);

    command("topic create wide --partitions 3 --replication-factor 3 -c far", "");
    let records = String::from_iter((0..300).map(|key| format!("{{\"key\":\"{key}\",\"value\":\"v\"}}\n")));
    wait_for("every broker to know the topic", || {
        let knows =
            |node: &String| run(&mut bastion.command(&format!("browse wide -b {node}")), "").code == Some(0);
        cluster.open.iter().all(knows).then_some(())
    });
    command("produce wide --file - -c far", &records);
    assert_eq!(command("browse wide --all -c far", "").lines().count(), 300);
    assert_eq!(crate::tools::read_committed(&cluster.open[0], "wide", "%k").len(), 300);
    command("topic delete wide --yes -c far", "");
    see_no_tunnel(&bastion);
}

#[test]
fn a_tunnel_that_drops_comes_back_and_none_outlives_a_killed_hubdeck() {
    for host in ["bastion", "clinging", "behind"] {
        let bastion = Bastion::start();
        let (_serve, bootstrap) = far_sandbox(&bastion);
        let mut follow =
            bastion.command(&format!("browse t --oldest 10 --follow -b {bootstrap} --ssh {host}"));
        let mut follower = Running(follow.stdout(Stdio::piped()).spawn().unwrap());
        let (output, (report, lines)) = (BufReader::new(follower.0.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| report.send(line))
        });
        let send_and_see = |value: &str| {
            run(&mut bastion.command("produce t --file -"), &format!("{{\"value\":\"{value}\"}}\n"))
                .succeeded();
            assert!(lines.recv_timeout(timeout()).expect(host).contains(value), "{host}");
        };
        send_and_see("before");
        let logins = bastion.logins();
        bastion.drop_connections();
        send_and_see("after");
        assert!(bastion.logins() > logins && bastion.open_sessions() > 0, "{host}");
        drop(follower);
        see_no_tunnel(&bastion);
    }
}

#[test]
fn each_failure_of_a_jump_host_is_given_in_the_words_of_ssh() {
    let bastion = Bastion::start();
    let closed_port = lasting_port();
    for (host, words) in [
        ("stranger".to_owned(), "Host key verification failed"),
        ("no-such-user@bastion".to_owned(), "Permission denied"),
        (format!("bastion:{closed_port}"), "did not open (ssh: connect to host"),
        ("bastion".to_owned(), "through the jump host bastion (channel"),
    ] {
        let logins = bastion.logins();
        let failed = run(
            &mut bastion.command(&format!("topic list -b kafka-1.far.test:{closed_port} --ssh {host}")),
            "",
        );
        assert!(failed.code == Some(1) && failed.stderr.contains(words), "{failed:?}");
        assert!(bastion.logins() <= logins + 1, "{host}");
    }
    let without_ssh = run(
        bastion.command("topic list -b kafka-1.far.test:1 --ssh bastion").env("PATH", bastion.home()),
        "",
    );
    assert!(without_ssh.stderr.contains("Install OpenSSH"), "{without_ssh:?}");
    see_no_tunnel(&bastion);
}

#[test]
fn microsocks_takes_the_login_and_resolves_the_names() {
    let bastion = Bastion::start();
    let (_serve, bootstrap) = far_sandbox(&bastion);
    let address = SocketAddr::from(([127, 0, 0, 1], lasting_port()));
    let mut microsocks = Command::new("microsocks");
    microsocks.args(["-i", "127.0.0.1", "-p", &address.port().to_string(), "-u", "ann", "-P", "made-up"]);
    microsocks.env("LD_PRELOAD", "libnss_wrapper.so").env("NSS_WRAPPER_HOSTS", bastion.home().join("hosts"));
    let _proxy = Running(microsocks.stderr(Stdio::null()).spawn().unwrap());
    wait_for("the proxy", || TcpStream::connect(address).ok());
    let through = |line: &str, password: &str| {
        let mut command = bastion.command(&format!("{line} -b {bootstrap} --socks ann@{address}"));
        run(command.env("HUBDECK_PROXY_PASSWORD", password), "{\"value\":\"proof\"}\n")
    };
    assert!(through("topic list", "wrong").stderr.contains("rejected the user name ann"));
    through("produce t --file -", "made-up").succeeded();
    assert!(through("browse t", "made-up").succeeded().contains("proof"));
}
