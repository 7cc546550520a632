# shellcheck shell=bash
# Runs brokers of another Kafka release than the one in pom.xml. Sourced by kafka.sh.
# The tools and Java clients stay those of pom.xml.

# Exports HUBDECK_TEST_BROKER_LIBS, the folder with that release's jars, and HUBDECK_TEST_BROKER_RELEASE.
install_release() {
  local release=$1 cache=$2 profile=from-4 scala=2.13
  [[ $release == [23].* ]] && profile=before-4
  [[ $release == 2.[0-3].* ]] && scala=2.12
  HUBDECK_TEST_BROKER_LIBS=$(install_jars "$INTEROP/broker.xml" "$cache" "-P$profile" \
    "-Dkafka.version=$release" "-Dscala.version=$scala")
  export HUBDECK_TEST_BROKER_LIBS HUBDECK_TEST_BROKER_RELEASE=$release
}

# Sets `java` to the command for a broker's JVM. The arguments are the usual class path and JVM options.
set_broker_java() {
  local classpath=$1
  [[ -z ${HUBDECK_TEST_BROKER_LIBS:-} ]] || classpath="$HUBDECK_TEST_BROKER_LIBS/*"
  java=(java "${@:2}" -XX:TieredStopAtLevel=1 -cp "$classpath" "-Dlog4j2.configurationFile=$INTEROP/log4j2.properties")
  if compgen -G "${classpath%/*}/reload4j-*" >/dev/null; then
    java+=("-Dlog4j.configuration=file:$INTEROP/log4j.properties")
  fi
}

# Sets ZOOKEEPER_PID and exports HUBDECK_TEST_ZOOKEEPER. All clusters share it, each under a path of its own.
start_zookeeper() {
  local port java
  port=$(free_ports 1)
  mkdir -p "$1"
  printf '%s\n' "dataDir=$1" "clientPort=$port" clientPortAddress=127.0.0.1 admin.enableServer=false forceSync=no >"$1/zoo.cfg"
  set_broker_java "" -Xmx128m -Dzookeeper.jmx.log4j.disable=true
  "${java[@]}" org.apache.zookeeper.server.ZooKeeperServerMain "$1/zoo.cfg" >"$1/zookeeper.log" 2>&1 &
  # shellcheck disable=SC2034 # The caller ends it.
  ZOOKEEPER_PID=$!
  export HUBDECK_TEST_ZOOKEEPER=127.0.0.1:$port
}

# Rewrites a KRaft node's properties for a broker that uses ZooKeeper under the given path.
convert_to_zookeeper() {
  sed -i -E -e '/^(process\.roles|controller\.|ssl\.truststore\.|.*oauthbearer\.)/d' -e 's/^node\.id=/broker.id=/' \
    -e 's/,CTRL:[^,]*//; s/,OAUTHBEARER//' \
    -e 's/^authorizer\.class\.name=.*/authorizer.class.name=kafka.security.auth.SimpleAclAuthorizer/' "$1"
  printf '%s\n' "zookeeper.connect=$HUBDECK_TEST_ZOOKEEPER/$2" zookeeper.connection.timeout.ms=120000 \
    zookeeper.session.timeout.ms=60000 password.encoder.secret=for-tests >>"$1"
}

# Arguments: the path in ZooKeeper, the user, and the SCRAM configs. A broker must have created the path.
# It uses the caller's `java`, and does nothing with KRaft, where formatting adds the users.
add_zookeeper_user() {
  [[ -n ${HUBDECK_TEST_ZOOKEEPER:-} ]] || return 0
  "${java[@]}" kafka.admin.ConfigCommand --zookeeper "$HUBDECK_TEST_ZOOKEEPER/$1" --alter --entity-type users \
    --entity-name "$2" --add-config "$3" >&2
}
