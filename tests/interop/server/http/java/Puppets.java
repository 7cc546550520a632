import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Scanner;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Clients that stay connected and do as each line of input says. puppets.py does the same with librdkafka.
 *
 * <p>A line is a verb, a client's name and arguments: `producer` and `consumer` take settings, `send` a value, and
 * `begin`, `commit` and `abort` nothing. Each gets `answer ok`, or `answer failed` and the error. A client uses the
 * topic of its name, up to any dash. Consumers report `NAME read`, `NAME assigned` and `NAME error` as they go.
 */
public class Puppets {
    static final Map<String, KafkaProducer<String, String>> PRODUCERS = new HashMap<>();

    public static void main(String[] args) throws Exception {
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
            try {
                obey(args[0], input.nextLine().split(" "));
                System.out.println("answer ok");
            } catch (KafkaException | ExecutionException error) {
                Throwable cause = error;
                while (cause.getCause() != null) {
                    cause = cause.getCause();
                }
                System.out.println("answer failed " + cause.getClass().getSimpleName());
            }
        }
    }

    static void obey(String bootstrap, String[] words) throws Exception {
        String name = words[1], topic = name.split("-")[0];
        switch (words[0]) {
            case "producer" -> {
                Properties config = config(bootstrap, words);
                PRODUCERS.put(name, new KafkaProducer<>(config, new StringSerializer(), new StringSerializer()));
                if (config.containsKey("transactional.id")) {
                    PRODUCERS.get(name).initTransactions();
                }
            }
            case "consumer" -> new Thread(() -> consume(name, topic, config(bootstrap, words))).start();
            case "send" -> PRODUCERS.get(name).send(new ProducerRecord<>(topic, words[2])).get();
            case "begin" -> PRODUCERS.get(name).beginTransaction();
            case "commit" -> PRODUCERS.get(name).commitTransaction();
            case "abort" -> PRODUCERS.get(name).abortTransaction();
            default -> throw new IllegalArgumentException(words[0]);
        }
    }

    static Properties config(String bootstrap, String[] words) {
        Properties config = new Properties();
        config.put("bootstrap.servers", bootstrap);
        config.put("client.id", words[1]);
        List.of(words).subList(2, words.length).forEach(setting -> config.put(setting.split("=")[0], setting.split("=")[1]));
        return config;
    }

    static void consume(String name, String topic, Properties config) {
        config.putAll(Map.of("group.id", name, "auto.offset.reset", "earliest", "enable.auto.commit", "false"));
        var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(topic), new ConsumerRebalanceListener() {
            public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

            public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                if (!partitions.isEmpty()) {
                    System.out.println(name + " assigned");
                }
            }
        });
        while (true) {
            try {
                var records = Polling.pollThroughFencing(consumer, Duration.ofMillis(100));
                try {
                    if (!records.isEmpty()) {
                        consumer.commitSync();
                    }
                } finally {
                    records.forEach(record -> System.out.println(name + " read " + record.value()));
                }
            } catch (KafkaException error) {
                System.out.println(name + " error " + error.getClass().getSimpleName());
            }
        }
    }
}
