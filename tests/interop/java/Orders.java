import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.TimeWindows;

/**
 * A Kafka Streams application with exactly-once, a repartition, a windowed count and a foreign-key
 * join. Each line of standard input, "topic key value minute", is sent to it as a record.
 *
 * <p>Arguments: the bootstrap servers, the state folder, and client settings as KEY=VALUE.
 */
public class Orders {
    static final long MINUTE_MS = 60_000;

    public static void main(String[] args) throws Exception {
        Map<String, Object> cluster = new HashMap<>(Map.of("bootstrap.servers", args[0]));
        Stream.of(args).skip(2).map(setting -> setting.split("=", 2)).forEach(pair -> cluster.put(pair[0], pair[1]));
        try (Admin admin = Admin.create(cluster)) {
            List<String> names = List.of("orders", "customers", "counts", "joined");
            admin.createTopics(names.stream().map(name -> new NewTopic(name, 2, (short) 3)).toList()).all().get();
        }
        long firstMinute = System.currentTimeMillis() / MINUTE_MS - 30;

        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> orders = builder.stream("orders");
        orders.groupBy((order, customer) -> customer)
            .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), Duration.ofHours(1)))
            .count()
            .toStream()
            .map((key, count) -> KeyValue.pair(key.key() + "@" + (key.window().start() / MINUTE_MS - firstMinute), count.toString()))
            .to("counts");
        orders.toTable()
            .join(builder.<String, String>table("customers"), customer -> customer, (customer, name) -> name)
            .toStream()
            .to("joined");

        Properties config = new Properties();
        config.putAll(cluster);
        config.put("application.id", "shop");
        config.put("replication.factor", "3");
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("state.dir", args[1]);
        config.put("default.key.serde", Serdes.StringSerde.class);
        config.put("default.value.serde", Serdes.StringSerde.class);
        try (var streams = new KafkaStreams(builder.build(), config);
                var producer = new KafkaProducer<>(cluster, new StringSerializer(), new StringSerializer())) {
            streams.setUncaughtExceptionHandler(error -> {
                error.printStackTrace();
                return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
            });
            streams.start();
            System.out.println("started");
            new BufferedReader(new InputStreamReader(System.in)).lines().map(line -> line.split(" ")).forEach(fields -> {
                long timestamp = (firstMinute + Long.parseLong(fields[3])) * MINUTE_MS;
                producer.send(new ProducerRecord<>(fields[0], null, timestamp, fields[1], fields[2]));
            });
        }
    }
}
