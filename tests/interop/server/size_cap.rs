//! The `message-hub` plan's size cap, with real gigabytes.

mod full {
    use crate::support::process::Serve;
    use crate::tools::{java, kafka_tool, kcat};

    #[test]
    fn a_partition_filled_past_1_gib_stays_within_it_and_keeps_the_newest() {
        let home = tempfile::tempdir().unwrap();
        let serve = Serve::start(home.path(), &["--plan", "message-hub"]);
        let args = format!(
            "--bootstrap-server {} --topic big --num-records 12000 --record-size 100000 --throughput -1",
            serve.bootstrap
        );
        java("org.apache.kafka.tools.ProducerPerformance", &args.split(' ').collect::<Vec<_>>()).succeeded();

        let described =
            kafka_tool("org.apache.kafka.tools.LogDirsCommand", &serve.bootstrap, "--describe").succeeded();
        let dirs: serde_json::Value = serde_json::from_str(described.lines().last().unwrap()).unwrap();
        let size = dirs["brokers"][0]["logDirs"][0]["partitions"][0]["size"].as_u64().unwrap();
        assert!(((1 << 30) - (32 << 20)..=1 << 30).contains(&size), "{size}");
        assert_eq!(
            kcat(&serve.bootstrap, &["-C", "-t", "big", "-o", "-1", "-e", "-q", "-f", "%o"], ""),
            "11999"
        );
    }
}
