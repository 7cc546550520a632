import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler;

/**
 * Lets one listener take every kind of token. Kafka's own validators judge signed and unsigned JWTs, and AWS's signer
 * judges MSK's tokens. Like Confluent Cloud, it refuses the user "pooled" without the right extensions.
 */
public class EveryToken implements AuthenticateCallbackHandler {
    private static final Map<String, String> POOLS = Map.of("logicalCluster", "lkc-1", "identityPoolId", "pool-a,pool-b");
    private static final Process JUDGE = startJudge();
    private final AuthenticateCallbackHandler signed = new OAuthBearerValidatorCallbackHandler();
    private final AuthenticateCallbackHandler unsigned = new OAuthBearerUnsecuredValidatorCallbackHandler();

    private static Process startJudge() {
        try {
            return new ProcessBuilder(System.getenv("HUBDECK_TEST_LOGIN_PYTHON"), System.getenv("MSK_JUDGE"))
                    .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static synchronized boolean isAsAwsSignsIt(String token) throws IOException {
        new PrintWriter(JUDGE.outputWriter(), true).println(token);
        BufferedReader verdicts = JUDGE.inputReader();
        return "True".equals(verdicts.readLine());
    }

    @Override
    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {
        signed.configure(configs, mechanism, entries);
        unsigned.configure(configs, mechanism, entries);
    }

    @Override
    public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
        if (callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback extensions) {
            if (extensions.token().principalName().equals("pooled") && !extensions.inputExtensions().map().equals(POOLS)) {
                extensions.error("identityPoolId", "not the pools of this user");
            }
            return;
        }
        OAuthBearerValidatorCallback callback = (OAuthBearerValidatorCallback) callbacks[0];
        String token = callback.tokenValue();
        if (token.contains(".")) {
            (token.endsWith(".") ? unsigned : signed).handle(callbacks);
        } else if (isAsAwsSignsIt(token)) {
            long now = System.currentTimeMillis();
            callback.token(new BasicOAuthBearerToken(token, Set.of(), now + 900_000, "iam", now));
        } else {
            callback.error("invalid_token", null, null);
        }
    }

    @Override
    public void close() {
        signed.close();
    }
}
