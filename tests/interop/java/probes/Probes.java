import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Asks a cluster of three brokers many questions, and prints each answer as "question => answer". Two clusters that
 * behave alike print the same. The arguments are the open brokers, the SASL_SSL brokers, and their CA's file.
 */
public class Probes {
    static Map<String, Object> open;
    static Admin root;
    static List<Integer> live = List.of(1, 2, 3);
    static int settled;

    public static void main(String[] args) throws Exception {
        open = Map.of("bootstrap.servers", args[0]);
        root = Admin.create(open);
        Map<String, Object> dave = Map.of("bootstrap.servers", args[1], "security.protocol", "SASL_SSL",
            "ssl.truststore.type", "PEM", "ssl.truststore.location", args[2], "sasl.mechanism", "SCRAM-SHA-512",
            "sasl.jaas.config", "org.apache.kafka.common.security.scram.ScramLoginModule required username=dave password=secret;");
        root.alterUserScramCredentials(List.of(AdminProbes.user("dave"))).all().get();
        // Every resource now has an ACL, and so is closed to dave.
        root.createAcls(grants("ANONYMOUS", "ALL")).all().get();
        ClientProbes.run();
        AdminProbes.startGroups();
        AdminProbes.run("root", open);
        for (String operations : List.of("IDEMPOTENT_WRITE", "DESCRIBE", "READ+WRITE+DESCRIBE_CONFIGS", "CREATE+DELETE+ALTER+ALTER_CONFIGS")) {
            List<AclBinding> acls = grants("dave", operations.split("\\+"));
            root.createAcls(acls).all().get();
            AdminProbes.run(operations.replace('+', '-'), dave);
            root.deleteAcls(acls.stream().map(AclBinding::toFilter).toList()).all().get();
        }
        FailureProbes.run();
        System.out.println("done");
        Runtime.getRuntime().halt(0);
    }

    static List<AclBinding> grants(String user, String... operations) {
        List<AclBinding> acls = new ArrayList<>();
        for (ResourceType type : List.of(ResourceType.CLUSTER, ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID)) {
            var pattern = new ResourcePattern(type, type == ResourceType.CLUSTER ? "kafka-cluster" : "*", PatternType.LITERAL);
            for (String operation : operations) {
                acls.add(new AclBinding(pattern, new AccessControlEntry("User:" + user, "*", AclOperation.valueOf(operation), AclPermissionType.ALLOW)));
            }
        }
        return acls;
    }

    /** The answer to a failure is the class of its first cause. */
    static void probe(String question, Callable<?> ask) {
        Object answer;
        try {
            answer = ask.call();
        } catch (Exception error) {
            Throwable cause = error;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            answer = cause.getClass().getSimpleName();
        }
        System.out.println(question + " => " + (answer == null ? "ok" : answer));
    }

    static void until(Callable<Boolean> holds) throws Exception {
        while (!holds.call()) {
            Thread.sleep(50);
        }
    }

    /** Kafka applies changes in order, so once this one shows on every broker, the earlier ones are in force. */
    static void settle() throws Exception {
        String key = "log.cleaner.backoff.ms";
        String value = String.valueOf(15_000 + ++settled);
        root.incrementalAlterConfigs(change(ConfigResource.Type.BROKER, "", key, value)).all().get();
        for (int id : live) {
            var broker = new ConfigResource(ConfigResource.Type.BROKER, String.valueOf(id));
            until(() -> value.equals(root.describeConfigs(List.of(broker)).all().get().get(broker).get(key).value()));
        }
    }

    static Map<ConfigResource, Collection<AlterConfigOp>> change(ConfigResource.Type type, String name, String key, String value) {
        return Map.of(new ConfigResource(type, name), List.of(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
    }

    /** With one partition. */
    static TopicPartition create(String name, List<Integer> replicas, Map<String, String> configs) throws Exception {
        root.createTopics(List.of(new NewTopic(name, Map.of(0, replicas)).configs(configs))).all().get();
        settle();
        return new TopicPartition(name, 0);
    }

    static Map<String, Object> with(Map<String, Object> base, Map<String, Object> more) {
        Map<String, Object> all = new HashMap<>(base);
        all.putAll(more);
        return all;
    }

    static KafkaProducer<String, String> producer(Map<String, Object> config) {
        return new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    }

    static KafkaConsumer<String, String> consumer(Map<String, Object> config) {
        return new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    }

    static KafkaShareConsumer<String, String> shareConsumer(Map<String, Object> config) {
        return new KafkaShareConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    }

    static long write(Map<String, Object> config, String topic, String... values) throws Exception {
        long offset = -1;
        try (var producer = producer(config)) {
            for (String value : values) {
                offset = producer.send(new ProducerRecord<>(topic, value)).get().offset();
            }
        }
        return offset;
    }

    static <T> List<String> sorted(Collection<T> items, Function<T, ?> shown) {
        return items.stream().map(item -> String.valueOf(shown.apply(item))).sorted().toList();
    }

    static String placement(Admin admin, String topic) throws Exception {
        var partition = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().get(0);
        return "leader " + (partition.leader() == null ? "none" : partition.leader().id()) + " of " + partition.replicas().stream().map(Node::id).toList()
            + ", in sync " + sorted(partition.isr(), Node::id) + ", eligible " + sorted(partition.elr(), Node::id);
    }
}
