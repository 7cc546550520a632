import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterPartitionReassignmentsOptions;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.ListConfigResourcesOptions;
import org.apache.kafka.clients.admin.ListShareGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListStreamsGroupOffsetsSpec;
import org.apache.kafka.clients.admin.MemberToRemove;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RaftVoterEndpoint;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;
import org.apache.kafka.clients.admin.UserScramCredentialDeletion;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionReplica;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Every method of the Admin client. */
@SuppressWarnings({"deprecation", "removal"})
public class AdminProbes extends Probes {
    /** These send no request of their own. */
    static final Set<String> LOCAL = Set.of("create", "metrics", "registerMetricForSubscription", "unregisterMetricFromSubscription", "clientInstanceId");

    final Set<String> called = new TreeSet<>();
    final Admin admin;
    final String name;
    final TopicPartition partition;
    final Set<TopicPartition> partitions;

    AdminProbes(String name, Map<String, Object> login) throws Exception {
        Admin real = Admin.create(login);
        admin = (Admin) Proxy.newProxyInstance(Admin.class.getClassLoader(), new Class<?>[] {Admin.class}, (proxy, method, args) -> {
            called.add(method.getName());
            try {
                return method.invoke(real, args);
            } catch (InvocationTargetException error) {
                throw error.getCause();
            }
        });
        this.name = name;
        partition = create(name, List.of(2, 3), Map.of());
        partitions = Set.of(partition);
        write(open, name, "a", "b", "c");
        root.alterConsumerGroupOffsets(name, Map.of(partition, new OffsetAndMetadata(1))).all().get();
        root.alterShareGroupOffsets(name + "-queue", Map.of(partition, 1L)).all().get();
    }

    /** A group with one member on each protocol, named after it. */
    static void startGroups() throws Exception {
        create("live", List.of(1), Map.of());
        for (String protocol : List.of("classic", "consumer")) {
            var consumer = consumer(with(open, Map.of("group.id", protocol, "group.protocol", protocol)));
            consumer.subscribe(List.of("live"));
            keep(() -> consumer.poll(Duration.ofSeconds(1)));
            until(() -> root.listGroups().all().get().stream().anyMatch(group -> group.groupId().equals(protocol)));
            until(() -> root.describeConsumerGroups(List.of(protocol)).all().get().get(protocol).groupState().toString().equals("Stable"));
        }
        var sharer = shareConsumer(with(open, Map.of("group.id", "share")));
        sharer.subscribe(List.of("live"));
        keep(() -> sharer.poll(Duration.ofSeconds(1)));
        until(() -> root.listGroups().all().get().stream().anyMatch(group -> group.groupId().equals("share")));
        until(() -> root.describeShareGroups(List.of("share")).all().get().get("share").members().stream().anyMatch(member -> !member.assignment().topicPartitions().isEmpty()));
    }

    static void keep(Runnable polling) {
        new Thread(() -> {
            while (true) {
                polling.run();
            }
        }).start();
    }

    static UserScramCredentialUpsertion user(String name) {
        return new UserScramCredentialUpsertion(name, new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), "secret");
    }

    /** All that it makes is called `name`, or begins so. */
    static void run(String name, Map<String, Object> login) throws Exception {
        var probes = new AdminProbes(name, login);
        probes.cluster();
        probes.configs();
        probes.access();
        probes.groups();
        probes.shareGroups();
        probes.transactions();
        probes.ask("produce", () -> write(login, name, "d"));
        probes.ask("transact", () -> ClientProbes.transact(login, name));
        probes.ask("consume", () -> ClientProbes.consume(with(login, Map.of("group.id", name + "-reader")), name, 1));
        probes.topics();
        probes.admin.close();
        var missed = Arrays.stream(Admin.class.getMethods()).map(Method::getName).filter(method -> !probes.called.contains(method) && !LOCAL.contains(method));
        probes.ask("methods without a probe", () -> missed.distinct().toList());
    }

    void ask(String question, Callable<?> ask) {
        probe(name + " " + question, ask);
    }

    void alter(String question, Callable<?> ask) throws Exception {
        ask(question, ask);
        settle();
    }

    void cluster() throws Exception {
        ask("describeCluster", () -> {
            var cluster = admin.describeCluster(new DescribeClusterOptions().includeAuthorizedOperations(true));
            return sorted(cluster.nodes().get(), Node::id) + " " + sorted(cluster.authorizedOperations().get(), AclOperation::name);
        });
        ask("describeFeatures", () -> new TreeMap<>(admin.describeFeatures().featureMetadata().get().finalizedFeatures()));
        for (short level : new short[] {2, 9}) {
            var update = Map.of("transaction.version", new FeatureUpdate(level, FeatureUpdate.UpgradeType.UPGRADE));
            ask("updateFeatures to " + level, () -> admin.updateFeatures(update, new UpdateFeaturesOptions()).all().get());
        }
        ask("describeMetadataQuorum", () -> {
            var quorum = admin.describeMetadataQuorum().quorumInfo().get();
            return quorum.leaderId() + " " + sorted(quorum.voters(), voter -> voter.replicaId()) + sorted(quorum.observers(), observer -> observer.replicaId());
        });
        ask("addRaftVoter", () -> admin.addRaftVoter(7, Uuid.randomUuid(), Set.of(new RaftVoterEndpoint("CTRL", "127.0.0.1", 1))).all().get());
        ask("removeRaftVoter", () -> admin.removeRaftVoter(7, Uuid.randomUuid()).all().get());
        ask("unregisterBroker", () -> admin.unregisterBroker(7).all().get());
        ask("describeLogDirs", () -> sorted(admin.describeLogDirs(live).allDescriptions().get().entrySet(), broker -> broker.getKey() + " "
            + sorted(broker.getValue().values(), dir -> dir.totalBytes().isPresent() + " " + dir.replicaInfos().get(partition))));
        var replica = new TopicPartitionReplica(name, 0, 2);
        ask("describeReplicaLogDirs", () -> admin.describeReplicaLogDirs(List.of(replica)).all().get().get(replica).getCurrentReplicaOffsetLag());
        String dir = root.describeReplicaLogDirs(List.of(replica)).all().get().get(replica).getCurrentReplicaLogDir();
        ask("alterReplicaLogDirs", () -> admin.alterReplicaLogDirs(Map.of(replica, dir)).all().get());
        ask("alterReplicaLogDirs, unknown", () -> admin.alterReplicaLogDirs(Map.of(replica, "/nowhere")).all().get());
    }

    void configs() throws Exception {
        for (String line : List.of("TOPIC % retention.ms 864000000", "TOPIC missing retention.ms 1", "BROKER 2 num.io.threads 4",
                "BROKER 2 log.retention.ms soon", "BROKER 2 log.dirs /other", "BROKER  max.connections 5000", "BROKER 3 follower.replication.throttled.rate 9000000",
                "BROKER  min.insync.replicas 1", "BROKER 2 min.insync.replicas 2", "GROUP % share.record.lock.duration.ms 20000", "GROUP % share.record.lock.duration.ms 1",
                "GROUP % share.auto.offset.reset by_duration:PT1H", "CLIENT_METRICS % interval.ms 60000", "CLIENT_METRICS % speed 1")) {
            String[] words = line.replace("%", name).split(" ");
            var resource = new ConfigResource(ConfigResource.Type.valueOf(words[0]), words[1]);
            alter("incrementalAlterConfigs " + line, () -> admin.incrementalAlterConfigs(change(resource.type(), words[1], words[2], words[3])).all().get());
            ask("describeConfigs " + line, () -> Optional.ofNullable(admin.describeConfigs(List.of(resource)).all().get().get(resource).get(words[2]))
                .map(entry -> entry.source().name().startsWith("DYNAMIC") ? entry.source() + " " + entry.value() : "not dynamic"));
        }
        ask("listConfigResources", () -> sorted(admin.listConfigResources(Set.of(ConfigResource.Type.BROKER, ConfigResource.Type.CLIENT_METRICS),
            new ListConfigResourcesOptions()).all().get(), ConfigResource::name));
        ask("listClientMetricsResources", () -> sorted(admin.listClientMetricsResources().all().get(), listing -> listing.name()));
    }

    void access() throws Exception {
        var acl = new AclBinding(new ResourcePattern(ResourceType.TOPIC, "other-" + name, PatternType.PREFIXED), grants("erin", "READ").get(0).entry());
        alter("createAcls", () -> admin.createAcls(List.of(acl, acl)).all().get());
        ask("createAcls, no type", () -> admin.createAcls(List.of(new AclBinding(acl.pattern(), new AccessControlEntry("erin", "*", AclOperation.READ, AclPermissionType.DENY)))).all().get());
        ask("describeAcls", () -> sorted(admin.describeAcls(AclBindingFilter.ANY).values().get(), AclBinding::toString));
        ask("deleteAcls", () -> admin.deleteAcls(List.of(acl.toFilter())).all().get());

        var entity = new ClientQuotaEntity(Map.of("user", "erin", "client-id", name));
        for (double rate : new double[] {1000, 0.5, -1}) {
            var quota = new ClientQuotaAlteration(entity, List.of(new ClientQuotaAlteration.Op("producer_byte_rate", rate)));
            alter("alterClientQuotas to " + rate, () -> admin.alterClientQuotas(List.of(quota)).all().get());
        }
        ask("describeClientQuotas", () -> admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().get(entity));

        alter("alterUserScramCredentials", () -> admin.alterUserScramCredentials(List.of(user(name))).all().get());
        ask("describeUserScramCredentials", () -> admin.describeUserScramCredentials(List.of(name)).all().get());
        for (ScramMechanism mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
            ask("alterUserScramCredentials, delete " + mechanism, () -> admin.alterUserScramCredentials(List.of(new UserScramCredentialDeletion(name, mechanism))).all().get());
        }
        ask("createDelegationToken", () -> admin.createDelegationToken().delegationToken().get());
        ask("renewDelegationToken", () -> admin.renewDelegationToken(new byte[1]).expiryTimestamp().get());
        ask("expireDelegationToken", () -> admin.expireDelegationToken(new byte[1]).expiryTimestamp().get());
        ask("describeDelegationToken", () -> admin.describeDelegationToken().delegationTokens().get());
    }

    void groups() {
        ask("listGroups", () -> sorted(admin.listGroups().all().get(), group -> group));
        ask("listConsumerGroups", () -> sorted(admin.listConsumerGroups().all().get(), group -> group.groupId()));
        for (String id : List.of("classic", "consumer", "share", "missing")) {
            ask("describeConsumerGroups " + id, () -> sorted(admin.describeConsumerGroups(List.of(id)).all().get().values(),
                group -> group.type() + " " + group.groupState() + " " + sorted(group.members(), member -> member.assignment())));
            ask("describeClassicGroups " + id, () -> sorted(admin.describeClassicGroups(List.of(id)).all().get().values(), group -> group.protocolData() + " " + group.state()));
            ask("describeShareGroups " + id, () -> sorted(admin.describeShareGroups(List.of(id)).all().get().values(),
                group -> group.groupState() + " " + sorted(group.members(), member -> member.assignment())));
            ask("describeStreamsGroups " + id, () -> admin.describeStreamsGroups(List.of(id)).all().get());
            ask("deleteConsumerGroups " + id, () -> admin.deleteConsumerGroups(List.of(id)).all().get());
            ask("deleteConsumerGroupOffsets " + id, () -> admin.deleteConsumerGroupOffsets(id, Set.of(new TopicPartition("live", 0))).all().get());
            ask("removeMembersFromConsumerGroup " + id, () -> admin.removeMembersFromConsumerGroup(id, new RemoveMembersFromConsumerGroupOptions(List.of(new MemberToRemove("nobody")))).all().get());
        }
        for (String id : List.of("classic", "consumer", "share", name)) {
            ask("alterConsumerGroupOffsets " + id, () -> admin.alterConsumerGroupOffsets(id, Map.of(partition, new OffsetAndMetadata(2))).all().get());
            ask("listConsumerGroupOffsets " + id, () -> admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get().get(partition));
        }
        ask("alterStreamsGroupOffsets", () -> admin.alterStreamsGroupOffsets(name, Map.of(partition, new OffsetAndMetadata(3))).all().get());
        ask("listStreamsGroupOffsets", () -> admin.listStreamsGroupOffsets(Map.of(name, new ListStreamsGroupOffsetsSpec())).all().get());
        ask("deleteStreamsGroupOffsets", () -> admin.deleteStreamsGroupOffsets(name, partitions).all().get());
        ask("deleteStreamsGroups", () -> admin.deleteStreamsGroups(List.of(name)).all().get());
    }

    void shareGroups() {
        for (String id : List.of("share", "classic", name + "-queue")) {
            ask("alterShareGroupOffsets " + id, () -> admin.alterShareGroupOffsets(id, Map.of(partition, 2L)).all().get());
            ask("listShareGroupOffsets " + id, () -> Optional.ofNullable(admin.listShareGroupOffsets(Map.of(id, new ListShareGroupOffsetsSpec())).all().get().get(id).get(partition))
                .map(found -> found.startOffset()));
            ask("deleteShareGroupOffsets " + id, () -> admin.deleteShareGroupOffsets(id, Set.of(name)).all().get());
            ask("deleteShareGroups " + id, () -> admin.deleteShareGroups(List.of(id)).all().get());
        }
    }

    void transactions() throws Exception {
        var producer = producer(with(open, Map.of("transactional.id", name)));
        producer.initTransactions();
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, "open")).get();
        ask("listTransactions", () -> sorted(admin.listTransactions().all().get(), one -> one.transactionalId() + " " + one.state()));
        ask("describeTransactions", () -> sorted(admin.describeTransactions(List.of(name)).all().get().values(), one -> one.state() + " " + one.producerEpoch() + one.topicPartitions()));
        ask("describeTransactions, unknown", () -> admin.describeTransactions(List.of("missing")).all().get());
        ask("describeProducers", () -> sorted(admin.describeProducers(partitions).all().get().get(partition).activeProducers(), one -> one.lastSequence() + " " + one.currentTransactionStartOffset()));
        long id = root.describeTransactions(List.of(name)).all().get().get(name).producerId();
        ask("abortTransaction, stale", () -> admin.abortTransaction(new AbortTransactionSpec(partition, id, (short) -1, 0)).all().get());
        ask("fenceProducers", () -> admin.fenceProducers(List.of(name)).epochId(name).get());
        ask("forceTerminateTransaction", () -> admin.forceTerminateTransaction(name).result().get());
        root.fenceProducers(List.of(name)).all().get();
        producer.close(Duration.ZERO);
    }

    void topics() throws Exception {
        ask("listTopics", () -> new TreeSet<>(admin.listTopics().names().get()));
        ask("describeTopics", () -> placement(admin, name) + sorted(admin.describeTopics(List.of(name), new DescribeTopicsOptions().includeAuthorizedOperations(true))
            .allTopicNames().get().get(name).authorizedOperations(), AclOperation::name));
        ask("describeTopics, unknown", () -> placement(admin, "missing"));
        for (OffsetSpec spec : List.of(OffsetSpec.earliest(), OffsetSpec.earliestLocal(), OffsetSpec.latestTiered(), OffsetSpec.earliestPendingUpload(), OffsetSpec.forTimestamp(0))) {
            ask("listOffsets " + spec.getClass().getSimpleName(), () -> admin.listOffsets(Map.of(partition, spec)).all().get().get(partition).offset());
        }
        ask("deleteRecords", () -> admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(1))).lowWatermarks().get(partition).get().lowWatermark());
        for (List<Integer> replicas : List.of(List.of(7), List.of(1, 1), List.of(3, 2, 1), List.of(3, 2))) {
            var options = new AlterPartitionReassignmentsOptions().allowReplicationFactorChange(false);
            alter("alterPartitionReassignments " + replicas, () -> admin.alterPartitionReassignments(Map.of(partition, Optional.of(new NewPartitionReassignment(replicas))), options).all().get());
        }
        ask("alterPartitionReassignments, cancel", () -> admin.alterPartitionReassignments(Map.of(partition, Optional.empty())).all().get());
        ask("listPartitionReassignments", () -> admin.listPartitionReassignments().reassignments().get());
        for (ElectionType type : List.of(ElectionType.UNCLEAN, ElectionType.PREFERRED, ElectionType.PREFERRED)) {
            alter("electLeaders " + type, () -> admin.electLeaders(type, partitions).partitions().get().get(partition).map(error -> error.getClass().getSimpleName()));
            ask("after the election", () -> placement(root, name));
        }
        ask("createPartitions, too few replicas", () -> admin.createPartitions(Map.of(name, NewPartitions.increaseTo(2, List.of(List.of(1))))).all().get());
        ask("createPartitions", () -> admin.createPartitions(Map.of(name, NewPartitions.increaseTo(2))).all().get());
        for (short factor : new short[] {4, 3}) {
            ask("createTopics with " + factor, () -> admin.createTopics(List.of(new NewTopic(name + "-new", 1, factor))).replicationFactor(name + "-new").get());
        }
        for (String topic : List.of("missing", name)) {
            alter("deleteTopics " + topic, () -> admin.deleteTopics(List.of(topic)).all().get());
        }
    }
}
