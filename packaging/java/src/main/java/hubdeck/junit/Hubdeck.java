package hubdeck.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A Kafka-compatible broker and a schema registry, on free ports and with temporary data. It starts at its first use.
 * With {@code @RegisterExtension}, an instance field gives each test its own, and a static field gives one to the class.
 */
public final class Hubdeck implements BeforeAllCallback, AfterEachCallback, AfterAllCallback, AutoCloseable {
    private static final boolean IS_WINDOWS = System.getProperty("os.name").startsWith("Windows");
    private static Path program;

    private final List<String> options;
    /** The test class, if the field is static. */
    private ExtensionContext owner;
    private Path home;
    private Process process;
    private String addresses;

    /** Takes options of {@code hubdeck serve}, such as {@code "--brokers=3"} or {@code "--case=bug.case"}. */
    public Hubdeck(String... options) {
        this.options = List.of(options);
    }

    public String bootstrap() {
        return address("bootstrap");
    }

    public String schemaRegistryUrl() {
        return address("schema_registry_url");
    }

    /** Runs any {@code hubdeck} command on this sandbox, answers yes to its questions, and returns its output. */
    public String run(String... words) {
        start();
        try {
            Path errors = Files.createTempFile(home, "command", ".log");
            Process command = launch(List.of(words), List.of("--yes"), errors);
            command.getOutputStream().close();
            String output = new String(command.getInputStream().readAllBytes(), UTF_8);
            if (command.onExit().join().exitValue() != 0) {
                throw new IllegalStateException(Files.readString(errors).strip());
            }
            return output;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Takes options of {@code hubdeck fault add}, such as {@code "--lose-reply", "--count=1"}. */
    public void addFault(String... fault) {
        run(Stream.concat(Stream.of("fault", "add"), Stream.of(fault)).toArray(String[]::new));
    }

    public void clearFaults() {
        run("fault", "clear");
    }

    public void stopBroker(int id) {
        run("broker", "stop", String.valueOf(id));
    }

    public void startBroker(int id) {
        run("broker", "start", String.valueOf(id));
    }

    /** Returns when the group has committed everything in its topics, or fails after 30 seconds. */
    public void waitForGroup(String group) {
        run("group", "wait", group, "--timeout", "30s");
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        owner = owner == null ? context : owner;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        if (owner == null) {
            close();
        }
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (owner == context) {
            close();
        }
    }

    @Override
    public synchronized void close() {
        if (process == null) {
            return;
        }
        try {
            // On Windows the closed input stops it, and a signal would leave its data behind.
            process.getOutputStream().close();
            if (!IS_WINDOWS) {
                process.destroy();
            }
            process.onExit().join();
            process = null;
            try (Stream<Path> files = Files.walk(home)) {
                files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private String address(String name) {
        return Pattern.compile("\"" + name + "\":\"([^\"]+)").matcher(start()).results().findFirst().orElseThrow().group(1);
    }

    private synchronized String start() {
        if (process != null) {
            return addresses;
        }
        try {
            home = Files.createTempDirectory("hubdeck-test-");
            Path log = home.resolve("serve.log");
            process = launch(List.of("serve", "--ephemeral", "--port", "0", "--json", "--exit-with-parent"), options, log);
            addresses = process.inputReader(UTF_8).readLine();
            if (addresses == null) {
                String reason = Files.readString(log).strip();
                close();
                throw new IllegalStateException(reason);
            }
            return addresses;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private Process launch(List<String> words, List<String> more, Path errors) throws IOException {
        var builder = new ProcessBuilder(Stream.of(List.of(program().toString()), words, more).flatMap(List::stream).toList());
        builder.environment().put("HUBDECK_HOME", home.toString());
        return builder.redirectError(errors.toFile()).start();
    }

    private static synchronized Path program() throws IOException {
        if (program == null) {
            Path folder = Files.createTempDirectory("hubdeck-program-");
            Path file = folder.resolve(IS_WINDOWS ? "hubdeck.exe" : "hubdeck");
            List.of(folder, file).forEach(path -> path.toFile().deleteOnExit());
            try (InputStream packed = Hubdeck.class.getResourceAsStream("program")) {
                Files.copy(packed, file);
            }
            file.toFile().setExecutable(true);
            program = file;
        }
        return program;
    }
}
