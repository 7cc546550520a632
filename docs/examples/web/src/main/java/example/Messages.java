package example;

import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.kafka.clients.admin.NewTopic;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** A page that sends messages to a topic, and lists those that have come back from it. */
@SpringBootApplication
@RestController
public class Messages {
    private static final String TOPIC = "messages";
    private static final int SHOWN_MAX = 50;

    private final KafkaTemplate<String, String> kafka;
    private final Deque<String> received = new ConcurrentLinkedDeque<>();

    public record Message(String text) {}

    Messages(KafkaTemplate<String, String> kafka) {
        this.kafka = kafka;
    }

    public static void main(String[] args) {
        SpringApplication.run(Messages.class, args);
    }

    @Bean
    static NewTopic topic() {
        return TopicBuilder.name(TOPIC).partitions(1).build();
    }

    @PostMapping("/messages")
    void send(@RequestBody Message message) {
        kafka.send(TOPIC, message.text()).join();
    }

    @GetMapping("/messages")
    List<String> list() {
        return List.copyOf(received);
    }

    @KafkaListener(topics = TOPIC)
    void receive(String text) {
        received.addFirst(text);
        if (received.size() > SHOWN_MAX) {
            received.removeLast();
        }
    }
}
