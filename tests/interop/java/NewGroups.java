import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/**
 * Reads a topic as a member of a share group or a streams group, and leaves when its input closes.
 *
 * <p>Arguments: share|streams BOOTSTRAP GROUP TOPIC
 */
public class NewGroups {
  public static void main(String[] args) throws Exception {
    Properties config = new Properties();
    config.put("bootstrap.servers", args[1]);
    config.put("client.id", args[0] + "-app");
    Thread input = new Thread(NewGroups::readInput);
    input.start();
    if (args[0].equals("share")) {
      config.put("group.id", args[2]);
      try (var consumer = new KafkaShareConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
        consumer.subscribe(List.of(args[3]));
        while (input.isAlive()) {
          consumer.poll(Duration.ofMillis(200));
          consumer.commitSync();
        }
      }
      return;
    }
    config.put("application.id", args[2]);
    config.put("group.protocol", "streams");
    config.put("commit.interval.ms", "200");
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(args[3], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> {});
    KafkaStreams streams = new KafkaStreams(builder.build(), config);
    streams.start();
    input.join();
    streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
  }

  private static void readInput() {
    try {
      System.in.readAllBytes();
    } catch (java.io.IOException closed) {
      // An input that fails has ended too.
    }
  }
}
