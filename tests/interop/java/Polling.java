import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/** For consumers that a test puts out of their group while records arrive. */
public class Polling {
    /**
     * Without a listener, the `consumer` protocol gives partitions up in the background, while their records are
     * being processed. The transaction then commits under the member's next epoch, and the new owner repeats it.
     */
    public static final ConsumerRebalanceListener REVOKE_ONLY_IN_POLL = new ConsumerRebalanceListener() {
        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}
    };

    /**
     * On the `consumer` protocol, a background thread drops a fenced member's partitions, and a poll that is
     * collecting their records throws. It does so on Apache Kafka too, and the next poll carries on.
     */
    public static <K, V> ConsumerRecords<K, V> pollThroughFencing(Consumer<K, V> consumer, Duration timeout) {
        try {
            return consumer.poll(timeout);
        } catch (IllegalStateException error) {
            // The collector also throws on an error code that no broker should send, which must fail the test.
            boolean isBrokersFault = String.valueOf(error.getMessage()).startsWith("Unexpected error code");
            if (isBrokersFault || !isThrownUnder(error, "AsyncKafkaConsumer") || !isThrownUnder(error, "FetchCollector")) {
                throw error;
            }
            System.err.println(error);
            return ConsumerRecords.empty();
        }
    }

    private static boolean isThrownUnder(Throwable error, String className) {
        return Arrays.stream(error.getStackTrace()).anyMatch(frame -> frame.getClassName().endsWith("." + className));
    }
}
