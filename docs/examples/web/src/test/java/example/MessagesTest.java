package example;

import static org.assertj.core.api.Assertions.assertThat;

import hubdeck.junit.Hubdeck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest
// The application stops with its broker, and is not kept for other test classes.
@DirtiesContext
class MessagesTest {
    @RegisterExtension
    static final Hubdeck hubdeck = new Hubdeck("--brokers=3", "--set=default.replication.factor=3");

    @DynamicPropertySource
    static void connect(DynamicPropertyRegistry properties) {
        properties.add("spring.kafka.bootstrap-servers", hubdeck::bootstrap);
    }

    @Test
    void eachMessageArrivesOnceThroughALostReplyAndAStoppedBroker(@Autowired Messages messages) {
        hubdeck.addFault("--lose-reply", "--topic=messages", "--count=1");
        messages.send(new Messages.Message("one"));
        hubdeck.stopBroker(1);
        messages.send(new Messages.Message("two"));
        hubdeck.waitForGroup("web");
        assertThat(messages.list()).containsExactly("two", "one");
    }
}
