import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writers commit and abort transactions on `source`, and a group whose members keep leaving and
 * joining copies it to `copy`, exactly once. Prints what became of each transaction. The writers
 * stop when standard input closes; the copiers go on until the program is killed.
 */
public class History {
    static final int PARTITIONS = 4;
    static String bootstrap;
    static volatile boolean writing = true;

    public static void main(String[] args) throws Exception {
        bootstrap = args[0];
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
            admin.createTopics(List.of(new NewTopic("source", PARTITIONS, (short) 3), new NewTopic("copy", PARTITIONS, (short) 3))).all().get();
        }
        String[] protocols = args[1].split(",");
        List<Thread> writers = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int number = i;
            AtomicLong transactions = new AtomicLong();
            Random random = new Random(number);
            writers.add(new Thread(() -> {
                while (!succeeds(() -> write(number, transactions, random))) {
                    System.out.println("restarted writer-" + number);
                }
            }));
            new Thread(() -> {
                while (true) {
                    succeeds(() -> copy(number, protocols[random.nextInt(protocols.length)], random));
                }
            }).start();
        }
        writers.forEach(Thread::start);
        System.in.readAllBytes();
        writing = false;
        for (Thread writer : writers) {
            writer.join();
        }
        System.out.println("done writing");
    }

    static boolean succeeds(Runnable work) {
        try {
            work.run();
            return true;
        } catch (KafkaException error) {
            System.err.println(error);
            return false;
        }
    }

    /** Starting it settles whatever its predecessor left open. */
    static KafkaProducer<String, String> producer(String id) {
        Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "transactional.id", id, "reconnect.backoff.max.ms", 100);
        return new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    }

    /** Each transaction puts two records on every partition. One that gets no line has no known outcome. */
    static void write(int writer, AtomicLong transactions, Random random) {
        try (var producer = producer("writer-" + writer)) {
            producer.initTransactions();
            while (writing) {
                String name = writer + "/" + transactions.incrementAndGet();
                producer.beginTransaction();
                for (int i = 0; i < 2 * PARTITIONS; i++) {
                    producer.send(new ProducerRecord<>("source", i % PARTITIONS, null, name + "/" + i));
                }
                producer.flush();
                if (random.nextInt(4) == 0) {
                    System.out.println("aborted " + name);
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                    System.out.println("committed " + name);
                }
            }
        }
    }

    /** Stays in the group for a few transactions. The protocol is eager, cooperative or consumer. */
    static void copy(int copier, String protocol, Random random) {
        Map<String, Object> config = new HashMap<>(Map.of(
            "bootstrap.servers", bootstrap, "group.id", "copiers", "group.protocol", protocol.equals("consumer") ? protocol : "classic",
            "isolation.level", "read_committed", "enable.auto.commit", false, "auto.offset.reset", "earliest",
            "reconnect.backoff.max.ms", 100));
        if (protocol.equals("cooperative")) {
            config.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
        }
        if (!protocol.equals("consumer")) {
            config.putAll(Map.of("session.timeout.ms", 6000, "heartbeat.interval.ms", 200));
        }
        try (var producer = producer("copier-" + copier);
                var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            producer.initTransactions();
            consumer.subscribe(List.of("source"), Polling.REVOKE_ONLY_IN_POLL);
            for (int left = 10 + random.nextInt(60); left > 0; ) {
                ConsumerRecords<String, String> records = Polling.pollThroughFencing(consumer, Duration.ofMillis(200));
                if (records.isEmpty()) {
                    continue;
                }
                producer.beginTransaction();
                for (ConsumerRecord<String, String> record : records) {
                    producer.send(new ProducerRecord<>("copy", record.partition(), null, record.value()));
                }
                producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
                producer.commitTransaction();
                System.out.println("copied " + records.count());
                left--;
            }
        }
    }
}
