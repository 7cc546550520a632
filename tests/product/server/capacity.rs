//! Many partitions and many clients, within few descriptors and little memory.

use std::io::Write;

use kacrab_protocol::generated::{FetchRequestData, ProduceRequestData};

use crate::support::process::{Serve, allow_many_sockets, serve_under};
use crate::support::wire::{Client, accepted, fetch_request, filler, frame, produce_request};

fn peak_mib(serve: &Serve) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", serve.process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
}

#[test]
fn five_thousand_partitions_work_within_256_open_files() {
    const PARTITIONS: i32 = 5000;
    let (home, record) = (tempfile::tempdir().unwrap(), filler(1, 10).unwrap());
    for round in 0..2 {
        let serve = serve_under("-n 256", home.path());
        let mut client = Client::connect(&serve.bootstrap).unwrap();
        if round == 0 {
            client.create(&["wide"], PARTITIONS, &[]).unwrap();
        }
        let written = client.call(&produce_request("wide", 0..PARTITIONS, &record)).unwrap();
        let written = &written.responses[0].partition_responses;
        assert!(written.iter().all(|answer| (answer.error_code, answer.base_offset) == (0, round)));

        let mut request = fetch_request("wide", 0, 0);
        let first = request.topics[0].partitions[0].clone();
        request.topics[0].partitions =
            (0..PARTITIONS).map(|index| first.clone().with_partition(index)).collect();
        let read = client.call(&request).unwrap().responses.remove(0).partitions;
        let sizes = read.iter().map(|partition| partition.records.as_ref().unwrap().len());
        assert!(sizes.eq([record.len() * (round as usize + 1); PARTITIONS as usize]));
    }
}

#[test]
fn a_thousand_clients_that_send_much_and_read_nothing_keep_memory_bounded() {
    allow_many_sockets();
    let home = tempfile::tempdir().unwrap();
    // A desktop's usual limit, which the sandbox must raise by itself.
    let serve = serve_under("-S -n 256", home.path());
    let mut existing_client = Client::connect(&serve.bootstrap).unwrap();
    existing_client.create(&["busy"], 1, &[("segment.bytes", "16000000")]).unwrap();
    let large = frame(&produce_request("busy", [0], &filler(1, 300_000).unwrap())).unwrap();
    let idle_mib = peak_mib(&serve);

    let mut clients = Vec::from_iter((0..1000).map(|_| Client::connect(&serve.bootstrap).unwrap()));
    // Each has a request under way, and together they are ten times the memory for such requests.
    let (most, rest) = large.split_at(large.len() - 1000);
    std::thread::scope(|scope| {
        for client in &mut clients {
            let send = move || {
                client.0.write_all(most).and_then(|()| client.0.write_all(rest)).unwrap();
                let answer = client.receive::<ProduceRequestData>().unwrap();
                accepted(answer.responses[0].partition_responses[0].error_code).unwrap();
            };
            std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, send).unwrap();
        }
    });
    // Far more than a socket holds, so the sandbox is left with replies that it cannot send.
    let requests = frame(&fetch_request("busy", 0, 0)).unwrap().repeat(50);
    clients.iter_mut().take(100).for_each(|client| client.0.write_all(&requests).unwrap());
    for client in &mut clients[..100] {
        client.receive::<FetchRequestData>().unwrap();
    }

    assert_eq!(existing_client.produce("busy", 0, &filler(1, 300_000).unwrap()).unwrap(), 1000);
    assert_eq!(existing_client.fetch("busy", 0, 1000).unwrap().high_watermark, 1001);
    let grown_mib = peak_mib(&serve) - idle_mib;
    // The buffers come to 95 MiB at most, where holding every request would take 290.
    assert!(grown_mib < 150, "{grown_mib} MiB");
}
