import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends with every codec and acks level, then prints what an assigned consumer reads back. */
public class RoundTrip {
    static final int RECORDS_EACH = 100;

    public static void main(String[] args) throws Exception {
        String bootstrap = args[0];
        TopicPartition partition = new TopicPartition(args[1], 0);
        long firstTimestamp = System.currentTimeMillis();
        int sent = 0;
        for (String setting : List.of("none/all", "gzip/all", "snappy/all", "lz4/1", "zstd/1", "none/0")) {
            String[] parts = setting.split("/");
            Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "compression.type", parts[0], "acks", parts[1]);
            try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
                List<Future<RecordMetadata>> pending = new ArrayList<>();
                for (int i = 0; i < RECORDS_EACH; i++, sent++) {
                    pending.add(producer.send(new ProducerRecord<>(partition.topic(), 0, firstTimestamp + sent, setting, "value-" + sent)));
                }
                for (Future<RecordMetadata> future : pending) {
                    future.get();
                }
            }
        }
        Map<String, Object> config = Map.of("bootstrap.servers", bootstrap);
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(partition));
            consumer.seekToBeginning(List.of(partition));
            for (int polls = 0; consumer.position(partition) < sent && polls < 60; polls++) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
                    System.out.println(record.offset() + " " + record.value());
                }
            }
            System.out.println("by time " + consumer.offsetsForTimes(Map.of(partition, firstTimestamp + 250)).get(partition).offset());
        }
    }
}
