import java.io.FileInputStream;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Counts the values of `words` into `counts` until it is killed. Arguments: streams.properties, a state folder. */
public class SecureCount {
    public static void main(String[] args) throws Exception {
        Properties config = new Properties();
        try (var file = new FileInputStream(args[0])) {
            config.load(file);
        }
        config.put("state.dir", args[1]);
        config.put("default.key.serde", Serdes.StringSerde.class);
        config.put("default.value.serde", Serdes.StringSerde.class);
        config.put("commit.interval.ms", "100");

        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream("words")
            .groupBy((key, word) -> word)
            .count()
            .toStream()
            .mapValues(count -> count.toString())
            .to("counts");
        new KafkaStreams(builder.build(), config).start();
    }
}
