# shellcheck shell=bash
# Starts one Apache Kafka node on loopback, with a plain and a SASL_SSL listener.
# Sourced by `run`, which provides KAFKA_LIBS (the jars) and INTEROP (this folder).

# shellcheck source=tests/interop/release.sh
source "$(dirname "${BASH_SOURCE[0]}")/release.sh"

# Prints that many ports on one line. A JVM takes many seconds to listen on them, so they lie below the ports
# that the system hands out. The file HUBDECK_TEST_GIVEN_PORTS keeps two callers from getting the same port.
free_ports() {
  flock "$HUBDECK_TEST_GIVEN_PORTS" python3 - "$1" "$HUBDECK_TEST_GIVEN_PORTS" <<'PYTHON'
import contextlib, random, socket, sys
with open(sys.argv[2], "r+") as record:
    given = set(map(int, record.read().split()))
    ports: set[int] = set()
    while len(ports) < int(sys.argv[1]):
        port = random.randrange(10_000, 20_000)
        if port not in given:
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
                ports.add(port)
    print(*ports, file=record)
print(*ports)
PYTHON
}

# A test CA, and a broker certificate that it signed.
make_certificates() {
  local dir=$1 key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2)
  openssl req -x509 "${key[@]}" -subj "/CN=Hubdeck test CA" -keyout "$dir/ca.key" -out "$dir/ca.pem"
  openssl req -x509 "${key[@]}" -subj "/CN=broker" -CA "$dir/ca.pem" -CAkey "$dir/ca.key" \
    -addext "subjectAltName=IP:127.0.0.1" -addext "basicConstraints=CA:FALSE" \
    -keyout "$dir/broker.key" -out "$dir/broker.pem"
  openssl pkcs12 -export -in "$dir/broker.pem" -inkey "$dir/broker.key" -passout pass:changeit -out "$dir/broker.p12"
}

# Sets KAFKA_PID and exports the HUBDECK_TEST_KAFKA* variables that the tests read.
# Arguments after the folder are further broker properties.
start_kafka() {
  local dir=$1 plain controller secure tls
  local password="s3cret-$RANDOM-$RANDOM"
  read -r plain controller secure tls < <(free_ports 4)
  mkdir -p "$dir"
  make_certificates "$dir" 2>"$dir/openssl.log"
  local listeners="OPEN://127.0.0.1:$plain,SECURE://127.0.0.1:$secure,TLS://127.0.0.1:$tls"
  local scram="org.apache.kafka.common.security.scram.ScramLoginModule required;"
  cat >"$dir/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CTRL
inter.broker.listener.name=OPEN
listeners=$listeners,CTRL://127.0.0.1:$controller
advertised.listeners=$listeners
listener.security.protocol.map=OPEN:PLAINTEXT,CTRL:PLAINTEXT,SECURE:SASL_SSL,TLS:SSL
log.dirs=$dir/data
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="$password";
listener.name.secure.scram-sha-256.sasl.jaas.config=$scram
listener.name.secure.scram-sha-512.sasl.jaas.config=$scram
ssl.keystore.type=PKCS12
ssl.keystore.location=$dir/broker.p12
ssl.keystore.password=changeit
PROPERTIES
  printf '%s\n' "${@:2}" >>"$dir/server.properties"
  local java
  set_broker_java "$KAFKA_LIBS/*" -Xmx512m
  if [[ -n ${HUBDECK_TEST_ZOOKEEPER:-} ]]; then
    convert_to_zookeeper "$dir/server.properties" "node-$plain"
  else
    "${java[@]}" kafka.tools.StorageTool format -t aHViZGVjay1pbnRlcm9wAA -c "$dir/server.properties" \
      -S "SCRAM-SHA-256=[name=alice,password=$password]" -S "SCRAM-SHA-512=[name=alice,password=$password]"
  fi >"$dir/kafka.log" 2>&1
  "${java[@]}" kafka.Kafka "$dir/server.properties" >>"$dir/kafka.log" 2>&1 &
  KAFKA_PID=$!

  export HUBDECK_TEST_KAFKA=127.0.0.1:$plain HUBDECK_TEST_KAFKA_SASL_SSL=127.0.0.1:$secure
  export HUBDECK_TEST_KAFKA_SSL=127.0.0.1:$tls HUBDECK_TEST_KAFKA_CA=$dir/ca.pem HUBDECK_TEST_KAFKA_PASSWORD=$password
  for _ in $(seq 120); do
    if kcat -b "$HUBDECK_TEST_KAFKA" -L -m 1 2>/dev/null | grep -q 'broker 1 at'; then
      add_zookeeper_user "node-$plain" alice "SCRAM-SHA-256=[password=$password],SCRAM-SHA-512=[password=$password]"
      return
    fi
    kill -0 "$KAFKA_PID" 2>/dev/null || break
    sleep 1
  done
  echo "Apache Kafka did not start:" >&2
  cat "$dir/kafka.log" >&2
  return 1
}
