import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Copies the topic "in" to "out", and ends when its group has committed everything. The argument says when it
 * commits: "before" it sends, "after" it has sent, or in a "transaction".
 */
public class Relay {
    static final TopicPartition INPUT = new TopicPartition("in", 0);

    public static void main(String[] args) throws Exception {
        String mode = args[0], bootstrap = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
        boolean isExact = mode.equals("transaction");
        Map<String, Object> reading = Map.of("bootstrap.servers", bootstrap, "group.id", "relay",
            "auto.offset.reset", "earliest", "enable.auto.commit", false, "fetch.max.wait.ms", 50);
        Map<String, Object> writing = new HashMap<>(Map.of("bootstrap.servers", bootstrap));
        if (isExact) {
            writing.put("transactional.id", "relay");
        }
        try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
                var producer = new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer())) {
            if (isExact) {
                producer.initTransactions();
            }
            consumer.subscribe(List.of("in"));
            OffsetAndMetadata committed = consumer.committed(Set.of(INPUT)).get(INPUT);
            long position = committed == null ? 0 : committed.offset(), end = consumer.endOffsets(Set.of(INPUT)).get(INPUT);
            while (position < end) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
                    position = record.offset() + 1;
                    var offsets = Map.of(INPUT, new OffsetAndMetadata(position));
                    if (mode.equals("before")) {
                        consumer.commitSync(offsets);
                    } else if (isExact) {
                        producer.beginTransaction();
                    }
                    producer.send(new ProducerRecord<>("out", record.key(), record.value())).get();
                    if (mode.equals("after")) {
                        consumer.commitSync(offsets);
                    } else if (isExact) {
                        producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
                        producer.commitTransaction();
                    }
                }
            }
        }
    }
}
