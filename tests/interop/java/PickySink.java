import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** Its task starts only with the right secret, and otherwise quotes the wrong one, as careless connectors do. */
public class PickySink extends SinkConnector {
    private Map<String, String> config;

    @Override public String version() { return "1"; }
    @Override public void start(Map<String, String> config) { this.config = config; }
    @Override public Class<? extends Task> taskClass() { return Door.class; }
    @Override public List<Map<String, String>> taskConfigs(int count) { return Collections.nCopies(count, config); }
    @Override public void stop() {}

    @Override public ConfigDef config() {
        return new ConfigDef()
            .define("sesame", ConfigDef.Type.PASSWORD, ConfigDef.Importance.HIGH, "What opens the door.")
            .define("knocks", ConfigDef.Type.INT, 1, ConfigDef.Range.between(1, 9), ConfigDef.Importance.HIGH, "How often to knock.");
    }

    public static class Door extends SinkTask {
        @Override public String version() { return "1"; }
        @Override public void put(Collection<SinkRecord> records) {}
        @Override public void stop() {}

        @Override public void start(Map<String, String> config) {
            if (!config.get("sesame").equals("hunter2-right")) {
                throw new ConnectException("The door stays shut", new SecurityException(config.get("sesame") + " is wrong"));
            }
        }
    }
}
