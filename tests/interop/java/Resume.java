import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/**
 * Sends ten records with each codec, then reads in a group up to the last of them, prints what it
 * read, and commits. Runs on every kafka-clients from 0.9 on.
 */
public class Resume {
    static final String SERIALIZATION = "org.apache.kafka.common.serialization.";

    public static void main(String[] args) throws Exception {
        String bootstrap = args[0], topic = args[1], label = args[2];
        long lastOffset = -1;
        for (String codec : List.of("none", "gzip", "snappy", "lz4")) {
            Properties config = new Properties();
            config.put("bootstrap.servers", bootstrap);
            config.put("key.serializer", SERIALIZATION + "StringSerializer");
            config.put("value.serializer", SERIALIZATION + "StringSerializer");
            config.put("compression.type", codec);
            config.put("linger.ms", "20");
            try (var producer = new KafkaProducer<String, String>(config)) {
                List<Future<RecordMetadata>> pending = new ArrayList<>();
                for (int i = 0; i < 10; i++) {
                    pending.add(producer.send(new ProducerRecord<>(topic, codec, label + "-" + i)));
                }
                for (Future<RecordMetadata> future : pending) {
                    lastOffset = future.get().offset();
                }
            }
        }

        Properties config = new Properties();
        config.put("bootstrap.servers", bootstrap);
        config.put("key.deserializer", SERIALIZATION + "StringDeserializer");
        config.put("value.deserializer", SERIALIZATION + "StringDeserializer");
        config.put("group.id", args[3]);
        config.put("group.protocol", args[4]);
        config.put("auto.offset.reset", "earliest");
        config.put("enable.auto.commit", "false");
        try (var consumer = new KafkaConsumer<String, String>(config)) {
            call(consumer, "subscribe", Collection.class, List.of(topic), List.class, List.of(topic));
            for (long offset = -1; offset < lastOffset; ) {
                Object polled = call(consumer, "poll", Duration.class, Duration.ofMillis(200), long.class, 200L);
                for (ConsumerRecord<?, ?> record : (ConsumerRecords<?, ?>) polled) {
                    offset = record.offset();
                    System.out.println(offset + " " + record.key() + " " + record.value());
                }
            }
            consumer.commitSync();
        }
    }

    /** Calls a method whose parameter type has changed between client versions. */
    static Object call(Object target, String name, Class<?> type, Object value, Class<?> oldType, Object oldValue) throws Exception {
        try {
            return target.getClass().getMethod(name, type).invoke(target, value);
        } catch (NoSuchMethodException absent) {
            return target.getClass().getMethod(name, oldType).invoke(target, oldValue);
        }
    }
}
