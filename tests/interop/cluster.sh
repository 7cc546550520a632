#!/usr/bin/env bash
# Runs three Apache Kafka nodes on loopback, with the authorizer on, until its input closes.
#
#   cluster.sh DIR [PROPERTY...]
#
# Once they answer it prints their ports, a line for each listener: without login (a super user),
# SASL_SSL, mutual TLS, and one that advertises kafka-N.far.test, a name that does not resolve. Any line
# of input then stops node 3, and is answered with "stopped".
# The jars come from HUBDECK_TEST_CLASSPATH. Every login's password is in DIR/password.
set -euo pipefail

INTEROP=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/interop/kafka.sh
source "$INTEROP/kafka.sh"
cd "$1"
properties=("${@:2}")
exec 2>cluster.log
password="s3cret-$RANDOM-$RANDOM"
printf %s "$password" >password

make_client_stores() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=carol -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -keyout client.key -out client.pem
  openssl pkcs12 -export -legacy -name carol -in client.pem -inkey client.key -passout "pass:$password" -out client.p12
  keytool -importkeystore -noprompt -srckeystore client.p12 -srcstorepass "$password" -srcalias carol \
    -destkeystore client.jks -deststoretype JKS -deststorepass "$password" -destkeypass "key-$password"
  for type in jks pkcs12; do
    keytool -importcert -noprompt -file ca.pem -keystore "trust.$type" -storetype "$type" -storepass "$password"
  done
}

# The key that signs tokens, and its public half as the brokers read it.
make_issuer() {
  openssl genrsa -out issuer.key 2048
  local modulus
  modulus=$(openssl rsa -in issuer.key -noout -modulus | cut -d= -f2 | basenc -d --base16 | basenc --base64url -w0 | tr -d =)
  printf '{"keys":[{"kty":"RSA","kid":"test","alg":"RS256","use":"sig","e":"AQAB","n":"%s"}]}' "$modulus" >jwks.json
}

write_properties() {
  local id=$1 at=$(($1 - 1)) roles=broker security=org.apache.kafka.common.security
  local advertised="OPEN://127.0.0.1:${open[at]},SASL://127.0.0.1:${sasl[at]},MTLS://127.0.0.1:${mutual[at]}"
  local listeners="$advertised,FAR://127.0.0.1:${far[at]}"
  advertised+=",FAR://kafka-$id.far.test:${far[at]}"
  if ((id == 1)); then
    roles+=,controller
    listeners+=",CTRL://127.0.0.1:$controller"
  fi
  cat >"$id.properties" <<PROPERTIES
process.roles=$roles
node.id=$id
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CTRL
inter.broker.listener.name=OPEN
listeners=$listeners
advertised.listeners=$advertised
listener.security.protocol.map=OPEN:PLAINTEXT,CTRL:PLAINTEXT,SASL:SASL_SSL,MTLS:SSL,FAR:PLAINTEXT
log.dirs=$PWD/data-$id
broker.session.timeout.ms=120000
offsets.topic.num.partitions=3
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=4194304
num.network.threads=1
num.io.threads=2
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:alice;User:CN=carol;User:robot
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.plain.sasl.jaas.config=$security.plain.PlainLoginModule required user_alice="$password";
listener.name.sasl.scram-sha-512.sasl.jaas.config=$security.scram.ScramLoginModule required;
listener.name.sasl.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required;
listener.name.sasl.oauthbearer.sasl.server.callback.handler.class=$security.oauthbearer.OAuthBearerValidatorCallbackHandler
sasl.oauthbearer.jwks.endpoint.url=file://$PWD/jwks.json
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.allow.unverified.issuer=true
listener.name.mtls.ssl.client.auth=required
ssl.keystore.type=PKCS12
ssl.keystore.location=$PWD/broker.p12
ssl.keystore.password=changeit
ssl.truststore.type=PEM
ssl.truststore.location=$PWD/ca.pem
PROPERTIES
  printf '%s\n' "${properties[@]}" >>"$id.properties"
}

make_certificates "$PWD"
make_client_stores >&2
make_issuer
read -ra ports < <(free_ports 13)
open=("${ports[@]:0:3}") sasl=("${ports[@]:3:3}") mutual=("${ports[@]:6:3}") far=("${ports[@]:9:3}") controller=${ports[12]}

set_broker_java "$HUBDECK_TEST_CLASSPATH" -Xmx256m -XX:+UseSerialGC \
  "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://$PWD/jwks.json"
cluster_id=aHViZGVjay1pbnRlcm9wAw
nodes=()
trap 'kill -9 "${nodes[@]}" || true; wait' EXIT
for id in 1 2 3; do
  write_properties "$id"
  if [[ -n ${HUBDECK_TEST_ZOOKEEPER:-} ]]; then
    convert_to_zookeeper "$id.properties" "cluster-$controller"
    printf '%s\n' "ssl.truststore.location=$PWD/trust.jks" "ssl.truststore.password=$password" >>"$id.properties"
  elif ((id == 1)); then
    "${java[@]}" kafka.tools.StorageTool format -t "$cluster_id" -c 1.properties -S "SCRAM-SHA-512=[name=bob,password=$password]" >&2
  else
    # All that formatting does for a broker, without starting another JVM.
    mkdir "data-$id"
    printf 'version=1\nnode.id=%s\ncluster.id=%s\n' "$id" "$cluster_id" >"data-$id/meta.properties"
  fi
  "${java[@]}" kafka.Kafka "$id.properties" >&2 </dev/null &
  nodes+=($!)
  # The first broker to reach ZooKeeper becomes the controller, and the tests expect that to be node 1.
  until [[ -z ${HUBDECK_TEST_ZOOKEEPER:-} ]] || kcat -b "127.0.0.1:${open[0]}" -L -m 2 >/dev/null 2>&1; do
    ((SECONDS < 400)) && kill -0 "${nodes[@]}" || exit 1
    sleep 1
  done
done

for port in "${open[@]}"; do
  until [[ $(kcat -b "127.0.0.1:$port" -L -m 2 2>/dev/null) == *" 3 brokers"* ]]; do
    ((SECONDS < 400)) && kill -0 "${nodes[@]}" || exit 1
    sleep 1
  done
done
add_zookeeper_user "cluster-$controller" bob "SCRAM-SHA-512=[password=$password]"
printf '%s\n' "${open[*]}" "${sasl[*]}" "${mutual[*]}" "${far[*]}"

while read -r; do
  kill "${nodes[2]}"
  wait "${nodes[2]}" || true
  unset 'nodes[2]'
  echo stopped
done
