import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Runs Kafka's own tools in one JVM, so that the client is as warm as the brokers. Each line of input
 * is a tool's class name and its arguments, parted by tabs. An empty line follows the tool's output.
 */
public class Tools {
    public static void main(String[] unused) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split("\t");
            Object arguments = Arrays.copyOfRange(words, 1, words.length);
            Class.forName("org.apache.kafka.tools." + words[0]).getMethod("main", String[].class).invoke(null, arguments);
            System.out.println();
        }
    }
}
