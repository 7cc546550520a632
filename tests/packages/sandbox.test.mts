// The npm package, as a user's tests would use it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startSandbox } from "hubdeck";
import kafkajs from "kafkajs";

test("a group catches up through a fault and a stopped broker", async (context) => {
  const hubdeck = await startSandbox({ brokers: 3, set: ["default.replication.factor=3"] });
  context.after(hubdeck.stop);
  await hubdeck.run(["topic", "create", "orders"]);
  await hubdeck.stopBroker(3);
  await hubdeck.addFault({ error: "NOT_ENOUGH_REPLICAS", request: "Produce", count: 1 });

  const kafka = new kafkajs.Kafka({ brokers: hubdeck.bootstrap.split(","), logLevel: kafkajs.logLevel.NOTHING });
  const [producer, consumer] = [kafka.producer(), kafka.consumer({ groupId: "billing", maxWaitTimeInMs: 100 })];
  await Promise.all([producer.connect(), consumer.connect()]);
  await producer.send({ topic: "orders", messages: [{ value: "one" }] });
  await consumer.subscribe({ topic: "orders", fromBeginning: true });
  const read: string[] = [];
  await consumer.run({ eachMessage: async ({ message }) => void read.push(String(message.value)) });
  await hubdeck.waitForGroup("billing");
  await Promise.all([producer.disconnect(), consumer.disconnect()]);
  assert.deepEqual(read, ["one"]);
  assert.match(await hubdeck.run(["fault", "list"]), /spent/);
});

test("two sandboxes do not meet, and a failure says why", async (context) => {
  const [first, second] = await Promise.all([startSandbox(), startSandbox()]);
  context.after(() => Promise.all([first.stop(), second.stop()]));
  await first.run(["topic", "create", "orders"]);
  await assert.rejects(second.run(["browse", "orders"]), /orders/);
  await assert.rejects(startSandbox({ case: "missing.case" }), /Cannot open the case/);
});
