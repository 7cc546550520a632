import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.regex.Pattern;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * A program as one would write it for Message Hub: it creates its topic through the Administration
 * API, then produces and consumes over SASL_SSL, all on TLS 1.2. Runs on kafka-clients from 0.10.2 on.
 *
 * <p>Arguments: the folder that {@code hubdeck key create --save} has written, and optionally a topic.
 */
public class ConsoleSample {
    public static void main(String[] args) throws Exception {
        Path settings = Path.of(args[0]);
        String credentials = Files.readString(settings.resolve("credentials.json"));
        String topic = args.length > 1 ? args[1] : "greetings";
        Properties config = new Properties();
        try (var file = Files.newInputStream(settings.resolve("client.properties"))) {
            config.load(file);
        }
        System.out.println("status of the request to create the topic: " + createTopic(credentials, config, topic));

        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
            System.out.println("partitions: " + producer.partitionsFor(topic).size());
            for (String value : List.of("one", "two")) {
                producer.send(new ProducerRecord<>(topic, "key", value)).get();
            }
        }
        config.put("group.id", topic);
        config.put("auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            for (int read = 0; read < 2; ) {
                for (ConsumerRecord<?, ?> record : poll(consumer)) {
                    System.out.println("read: " + record.value());
                    read++;
                }
            }
        }
    }

    static int createTopic(String credentials, Properties config, String topic) throws Exception {
        char[] password = config.getProperty("ssl.truststore.password").toCharArray();
        var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(KeyStore.getInstance(Path.of(config.getProperty("ssl.truststore.location")).toFile(), password));
        SSLContext tls = SSLContext.getInstance("TLSv1.2");
        tls.init(null, trust.getTrustManagers(), null);

        var url = URI.create(field(credentials, "kafka_admin_url") + "/admin/topics").toURL();
        var request = (HttpsURLConnection) url.openConnection();
        request.setSSLSocketFactory(tls.getSocketFactory());
        request.setRequestProperty("X-Auth-Token", field(credentials, "api_key"));
        request.setRequestProperty("Content-Type", "application/json");
        request.setDoOutput(true);
        String body = "{\"name\":\"" + topic + "\",\"partitions\":3,\"configs\":{\"retentionMs\":86400000}}";
        request.getOutputStream().write(body.getBytes(StandardCharsets.UTF_8));
        return request.getResponseCode();
    }

    static String field(String json, String name) {
        return Pattern.compile("\"" + name + "\": *\"([^\"]*)\"").matcher(json).results().findFirst().orElseThrow().group(1);
    }

    /** The type of its parameter has changed between client versions. */
    static ConsumerRecords<?, ?> poll(KafkaConsumer<?, ?> consumer) throws Exception {
        try {
            return (ConsumerRecords<?, ?>) KafkaConsumer.class.getMethod("poll", Duration.class).invoke(consumer, Duration.ofSeconds(1));
        } catch (NoSuchMethodException old) {
            return (ConsumerRecords<?, ?>) KafkaConsumer.class.getMethod("poll", long.class).invoke(consumer, 1000L);
        }
    }
}
