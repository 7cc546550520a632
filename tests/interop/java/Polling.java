import java.time.Duration;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;

/** For consumers that a test puts out of their group while records arrive. */
public class Polling {
    /**
     * On the `consumer` protocol, a background thread drops a fenced member's partitions, and a poll that is
     * collecting their records throws. It does so on Apache Kafka too, and the next poll carries on.
     */
    public static <K, V> ConsumerRecords<K, V> pollThroughFencing(Consumer<K, V> consumer, Duration timeout) {
        try {
            return consumer.poll(timeout);
        } catch (IllegalStateException error) {
            if (Arrays.stream(error.getStackTrace()).noneMatch(frame -> frame.getClassName().endsWith(".FetchCollector"))) {
                throw error;
            }
            System.err.println(error);
            return ConsumerRecords.empty();
        }
    }
}
