// IBM's Node client of 2017 creates a topic, produces, consumes and deletes. Takes credentials.json.
"use strict";

const assert = require("node:assert/strict");
const MessageHub = require("message-hub-rest");

/** @param {Record<string, unknown>} credentials */
async function main(credentials) {
  const client = new MessageHub({ messagehub: [{ label: "messagehub", credentials }] });
  await client.topics.create("chat", 2, 48);
  await client.topics.create("chat", 2, 48);
  const [topic] = await client.topics.get();
  assert.deepEqual([topic.name, topic.partitions, topic.retentionMs], ["chat", 2, 48 * 3600000]);
  await assert.rejects(client.topics.create("long", 1, 31 * 24), { statusCode: 422, errorCode: 42212 });
  await assert.rejects(client.topics.create("wide", 99), /100 partitions per space/);

  await client.produce("chat", "before anyone listened");
  const [consumer] = await client.consume("readers", "one", { "auto.offset.reset": "largest" });
  await client.consume("readers", "one");
  assert.deepEqual(await consumer.get("chat"), []);
  const produced = await client.produce("chat", new MessageHub.MessageList(["héllo", { total: 9 }]));
  assert.equal(produced.offsets.length, 2);
  assert.deepEqual(await consumer.get("chat"), ["héllo", '{"total":9}']);
  await client.produce("chat", "raw");
  assert.deepEqual(Object.keys((await consumer.get("chat", false))[0]), ["key", "value", "partition", "offset"]);

  await consumer.remove();
  await assert.rejects(consumer.remove(), { statusCode: 404, errorCode: 40403 });
  await client.topics.delete("chat");
  assert.deepEqual(await client.topics.get(), []);
  console.log("done");
}

main(require(process.argv[2]));
