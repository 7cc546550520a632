import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;

/** What changes when broker 3 stops. Prints "stop 3", and then waits for a line of input. */
public class FailureProbes extends Probes {
    static void run() throws Exception {
        var moved = create("moved", List.of(3, 2, 1), Map.of("min.insync.replicas", "2"));
        create("short", List.of(1, 3), Map.of("min.insync.replicas", "2"));
        var lost = create("lost", List.of(3), Map.of());
        var stuck = create("stuck", List.of(1, 2), Map.of());
        System.out.println("stop 3");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        live = List.of(1, 2);
        until(() -> root.describeCluster().nodes().get().size() == 2);
        settle();

        for (String topic : List.of("moved", "short", "lost")) {
            probe(topic, () -> placement(root, topic));
            for (String acks : List.of("all", "1")) {
                Map<String, Object> config = Map.of("acks", acks, "enable.idempotence", false, "retries", 0, "request.timeout.ms", 5000, "delivery.timeout.ms", 6000);
                probe(topic + ", a write with acks=" + acks, () -> write(with(open, config), topic, "a"));
            }
        }
        var hidden = new TopicPartition("short", 0);
        probe("short, the end", () -> root.listOffsets(Map.of(hidden, OffsetSpec.latest())).all().get().get(hidden).offset());
        for (ElectionType type : ElectionType.values()) {
            for (TopicPartition partition : List.of(moved, lost)) {
                probe(type + " election of " + partition, () -> root.electLeaders(type, Set.of(partition)).partitions().get().get(partition).map(error -> error.getClass().getSimpleName()));
            }
        }
        probe("a topic with three replicas", () -> root.createTopics(List.of(new NewTopic("wide", 1, (short) 3))).all().get());
        probe("a topic on the stopped broker", () -> create("absent", List.of(3), Map.of()));
        probe("a topic that prefers it", () -> placement(root, create("partly", List.of(3, 1), Map.of()).topic()));
        for (Optional<NewPartitionReassignment> target : List.of(Optional.of(new NewPartitionReassignment(List.of(3, 2))), Optional.<NewPartitionReassignment>empty())) {
            probe("a move to the stopped broker, " + target.isPresent(), () -> {
                root.alterPartitionReassignments(Map.of(stuck, target)).all().get();
                settle();
                return placement(root, "stuck") + root.listPartitionReassignments().reassignments().get();
            });
        }
        probe("a group after the stop", () -> ClientProbes.consume(with(open, Map.of("group.id", "late")), "moved", 2));
    }
}
