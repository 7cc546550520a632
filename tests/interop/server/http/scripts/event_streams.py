"""IBM's Python SDK of today manages topics. Takes credentials.json."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from eventstreams_sdk.adminrest_v1 import AdminrestV1, ConfigCreate, ConfigUpdate, TopicDetail
from ibm_cloud_sdk_core import ApiException
from ibm_cloud_sdk_core.authenticators import BasicAuthenticator, BearerTokenAuthenticator

credentials = json.loads(Path(sys.argv[1]).read_text())


def connect(authenticator: object) -> AdminrestV1:
    admin = AdminrestV1(authenticator=authenticator)
    admin.set_service_url(credentials["kafka_admin_url"])
    admin.set_http_config({"verify": credentials["ca_file"]})
    return admin


def refusal(call: Callable[[], object]) -> tuple[int, str]:
    try:
        call()
    except ApiException as error:
        return error.status_code, error.message
    raise AssertionError("it was not refused")


admin = connect(BasicAuthenticator("token", credentials["api_key"]))
two_hours = [ConfigCreate(name="retention.ms", value="7200000")]
assert admin.create_topic(name="orders", partition_count=3, configs=two_hours).get_status_code() == 202
admin.create_topic(name="payments", partitions=1)
status, message = refusal(lambda: admin.create_topic(name="orders", partition_count=1))
assert status == 422 and "already exists" in message, message

orders = TopicDetail.from_dict(admin.get_topic("orders").get_result())
assert (orders.partitions, orders.retention_ms, orders.cleanup_policy) == (3, 7200000, "delete")
assert orders.configs.retention_bytes == "1073741824" and len(orders.replica_assignments) == 3

reset = [ConfigUpdate(name="retention.ms", reset_to_default=True)]
admin.update_topic("orders", new_total_partition_count=5, configs=reset)
(listed,) = admin.list_topics(topic_filter="ord*").get_result()
assert (listed["partitions"], listed["retentionMs"]) == (5, 86400000), listed
assert [topic["name"] for topic in admin.list_topics(per_page=1, page=2).get_result()] == ["payments"]

assert (
    connect(BearerTokenAuthenticator(credentials["api_key"])).delete_topic("orders").get_status_code() == 202
)
assert refusal(lambda: admin.get_topic("orders"))[0] == 404
assert refusal(connect(BasicAuthenticator("token", "x" * 48)).list_topics)[0] == 403
print("done")
