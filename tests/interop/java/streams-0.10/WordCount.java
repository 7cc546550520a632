import java.io.FileReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.kstream.KStreamBuilder;

/** Counts the words of `lines` into `counts` on Kafka Streams 0.10.2, until it is killed or fails. */
public class WordCount {
    public static void main(String[] args) throws IOException {
        Properties config = new Properties();
        try (var file = new FileReader(args[0])) {
            config.load(file);
        }
        config.put("application.id", "word-count-" + args[2]);
        config.put("state.dir", args[1]);
        config.put("replication.factor", args[2]);
        config.put("key.serde", Serdes.String().getClass());
        config.put("value.serde", Serdes.String().getClass());
        config.put("commit.interval.ms", "100");

        KStreamBuilder builder = new KStreamBuilder();
        builder.<String, String>stream("lines")
            .flatMapValues(line -> Arrays.asList(line.split(" ")))
            .groupBy((key, word) -> word)
            .count("totals")
            .mapValues(count -> count.toString())
            .to("counts");
        KafkaStreams streams = new KafkaStreams(builder, config);
        streams.setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        streams.start();
    }
}
