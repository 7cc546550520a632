#!/usr/bin/env bash
# Runs MIT's KDC, a token endpoint and one Apache Kafka node on loopback, until its input closes.
#
#   node.sh DIR
#
# Once they answer it prints one line: the SASL_SSL address, which takes every login that the tests try, the
# address for mutual TLS, and the token endpoint's two. The jars come from HUBDECK_TEST_CLASSPATH.
set -euo pipefail

HERE=$(cd "$(dirname "$0")" && pwd)
INTEROP=$HERE/../..
# shellcheck source=tests/interop/kafka.sh
source "$INTEROP/kafka.sh"
cd "$1"
exec 2>node.log
# With the tests' own classes in front.
KAFKA_LIBS=${HUBDECK_TEST_CLASSPATH%/\*}
PATH+=:/usr/sbin

start_kdc() {
  local port name
  port=$(free_ports 1)
  cat >krb5.conf <<CONF
[libdefaults]
default_realm = SHOP.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1
[realms]
SHOP.TEST = {
  kdc = 127.0.0.1:$port
  kdc_listen = 127.0.0.1:$port
  kdc_tcp_listen = 127.0.0.1:$port
  database_name = $PWD/principals
  key_stash_file = $PWD/stash
}
[logging]
kdc = FILE:$PWD/kdc.log
CONF
  export KRB5_CONFIG=$PWD/krb5.conf KRB5_KDC_PROFILE=/dev/null
  kdb5_util create -s -P "made-up-$RANDOM"
  for name in broker/127.0.0.1 other/127.0.0.1 app stale; do
    printf '%s\n' "addprinc -randkey +requires_preauth $name" "ktadd -k ${name%/*}.keytab $name"
  done | kadmin.local
  printf '%s\n' "cpw -randkey stale" "addprinc -pw made-up +requires_preauth alice" | kadmin.local
  krb5kdc -n &
  KDC_PID=$!
}

trap '{ kill -9 ${KDC_PID:-} ${KAFKA_PID:-} || true; wait; } 2>/dev/null' EXIT
start_kdc >&2
openssl genrsa -out issuer.key 2048
modulus=$(openssl rsa -in issuer.key -noout -modulus | cut -d= -f2 | basenc -d --base16 | basenc --base64url -w0 | tr -d =)
printf '{"keys":[{"kty":"RSA","kid":"test","alg":"RS256","use":"sig","e":"AQAB","n":"%s"}]}' "$modulus" >jwks.json

security=org.apache.kafka.common.security
connection_string='Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=app;SharedAccessKey=made+up/key='
export AWS_EC2_METADATA_DISABLED=true MSK_JUDGE=$HERE/judge_msk_token.py
export JAVA_TOOL_OPTIONS="-Djava.security.krb5.conf=$PWD/krb5.conf -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://$PWD/jwks.json"
start_kafka "$PWD" offsets.topic.num.partitions=3 sasl.enabled.mechanisms=PLAIN,OAUTHBEARER,GSSAPI \
  "listener.name.secure.plain.sasl.jaas.config=$security.plain.PlainLoginModule required user_\$ConnectionString=\"$connection_string\";" \
  "listener.name.secure.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required;" \
  listener.name.secure.oauthbearer.sasl.server.callback.handler.class=EveryToken \
  "sasl.oauthbearer.jwks.endpoint.url=file://$PWD/jwks.json" sasl.oauthbearer.expected.audience=kafka,https://127.0.0.1 \
  "listener.name.secure.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true \
storeKey=true isInitiator=false keyTab=\"$PWD/broker.keytab\" principal=\"broker/127.0.0.1@SHOP.TEST\";" \
  sasl.kerberos.service.name=broker \
  listener.name.tls.ssl.client.auth=required ssl.truststore.type=PEM "ssl.truststore.location=$PWD/ca.pem"
openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=carol -CA ca.pem -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -keyout client.key -out client.pem
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=endpoint \
  -addext subjectAltName=IP:127.0.0.1 -keyout endpoint.key -out endpoint.pem
for name in client broker; do
  openssl pkey -in "$name.key" -pubout -out "$name.pub"
done
"$HUBDECK_TEST_LOGIN_PYTHON" - >assertion.jwt <<'PYTHON'
import jwt, time
claims = {"iss": "shop", "sub": "robot", "aud": "issuer", "exp": int(time.time()) + 86400}
print(jwt.encode(claims, open("client.key").read(), "RS256"), end="")
PYTHON
# The window shows an empty cluster differently.
kcat -b "$HUBDECK_TEST_KAFKA" -P -t existing <<<record
printf '%s ' "$HUBDECK_TEST_KAFKA_SASL_SSL" "$HUBDECK_TEST_KAFKA_SSL"
"$HUBDECK_TEST_LOGIN_PYTHON" "$HERE/token_endpoint.py" "$PWD"
