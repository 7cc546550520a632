import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;

/** What producers and consumers see of Kafka 4's protocols. */
public class ClientProbes extends Probes {
    static void run() throws Exception {
        pausedTransaction();
        queue();
    }

    static Object transact(Map<String, Object> login, String topic) {
        try (var producer = producer(with(login, Map.of("transactional.id", topic + "-writer")))) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic, "e"));
            producer.commitTransaction();
            return null;
        }
    }

    static List<String> consume(Map<String, Object> config, String topic, int count) {
        List<String> values = new ArrayList<>();
        try (var consumer = consumer(with(config, Map.of("auto.offset.reset", "earliest", "isolation.level", "read_committed")))) {
            consumer.subscribe(List.of(topic));
            while (values.size() < count) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> values.add(record.value()));
            }
        }
        return values.subList(0, count);
    }

    /** As at a breakpoint. */
    static void pausedTransaction() throws Exception {
        create("paused", List.of(2, 1), Map.of());
        try (var producer = producer(with(open, Map.of("transactional.id", "paused", "transaction.timeout.ms", 5000)))) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>("paused", "a")).get();
            until(() -> root.describeTransactions(List.of("paused")).all().get().get("paused").state().toString().equals("CompleteAbort"));
            probe("a write after the pause", () -> producer.send(new ProducerRecord<>("paused", "b")).get().offset());
            probe("the next transaction", () -> {
                producer.abortTransaction();
                producer.beginTransaction();
                producer.send(new ProducerRecord<>("paused", "c"));
                producer.commitTransaction();
                return consume(with(open, Map.of("group.id", "paused")), "paused", 1);
            });
        }
    }

    static void queue() throws Exception {
        create("jobs", List.of(3, 1), Map.of());
        write(open, "jobs", "ACCEPT", "REJECT", "RELEASE", "ACCEPT");
        root.incrementalAlterConfigs(change(ConfigResource.Type.GROUP, "jobs", "share.auto.offset.reset", "earliest")).all().get();
        settle();
        try (var consumer = shareConsumer(with(open, Map.of("group.id", "jobs", "share.acknowledgement.mode", "explicit")))) {
            consumer.subscribe(List.of("jobs"));
            Set<String> deliveries = new TreeSet<>();
            while (!deliveries.contains("2 x5")) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> {
                    deliveries.add(record.offset() + " x" + record.deliveryCount().orElseThrow());
                    consumer.acknowledge(record, AcknowledgeType.valueOf(record.value()));
                });
                consumer.commitSync();
            }
            probe("deliveries", () -> deliveries);
            write(open, "jobs", "last");
            until(() -> {
                var records = consumer.poll(Duration.ofSeconds(1));
                records.forEach(record -> probe("the delivery after a record was given up", record::value));
                records.forEach(consumer::acknowledge);
                return !records.isEmpty();
            });
            probe("acknowledgements", () -> consumer.commitSync().values());
        }
    }
}
