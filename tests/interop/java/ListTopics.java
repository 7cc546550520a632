import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.utils.Utils;

/** Connects with each of the given properties files, which shows that Java's client takes them. */
public class ListTopics {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            System.out.println(file);
            Properties properties = Utils.loadProps(file);
            try (Admin admin = Admin.create(properties)) {
                admin.listTopics().names().get();
            }
        }
    }
}
