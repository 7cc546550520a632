import org.apache.kafka.clients.admin.NewTopic;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaTemplate;

/** A Spring application with topics tuned for production. It sends each line of its input as an order. */
@SpringBootConfiguration
@EnableAutoConfiguration
public class Shop {
    @Bean
    NewTopic orders() {
        return TopicBuilder.name("orders").partitions(6).replicas(3).config("retention.ms", "600000").build();
    }

    @Bean
    NewTopic prices() {
        return TopicBuilder.name("prices").partitions(3).replicas(3).compact()
                .config("min.insync.replicas", "2").build();
    }

    @KafkaListener(topics = "orders", groupId = "shop", properties = "auto.offset.reset=earliest")
    void receive(String order) {
        System.out.println("received " + order);
    }

    public static void main(String[] args) {
        var context = SpringApplication.run(Shop.class, args);
        @SuppressWarnings("unchecked")
        KafkaTemplate<String, String> template = context.getBean(KafkaTemplate.class);
        var input = new java.util.Scanner(System.in);
        while (input.hasNextLine()) {
            String order = input.nextLine();
            template.send("prices", order, "9.90").join();
            template.send("orders", order, order).join();
        }
    }
}
