openapi: 3.1.0
info:
  title: Hubdeck sandbox
  version: "1"
  description: |
    Message Hub's Administration API and Kafka REST API, v1 and v2. The key decides the space.
    http-apis.md lists the error codes, and says which answers are Hubdeck's own choice.

    The REST routes also take and answer application/vnd.kafka[.binary].v1+json and .v2+json. All of them mean
    binary keys and values. A v2 type adds `topic` to records, and turns `auto.commit.enable` on by default.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: https://127.0.0.1:8443
  - url: http://127.0.0.1:8082
security:
  - token: []
  - bearer: []
  - basic: []
tags:
  - name: Administration
  - name: REST
paths:
  /alive:
    get:
      tags: [Administration]
      operationId: isAlive
      summary: Answers while the sandbox runs
      responses:
        "200": {description: OK}
        default: {$ref: "#/components/responses/Error"}
  /admin/status:
    get:
      tags: [Administration]
      operationId: getStatus
      summary: Shows the status
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object, properties: {status: {const: available}}}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/topics:
    get:
      tags: [Administration]
      operationId: listTopics
      summary: Lists topics, by name
      parameters:
        - {name: topic_filter, in: query, description: "With * as its wildcard, or a /regular expression/", schema: {type: string}}
        - $ref: "#/components/parameters/perPage"
        - $ref: "#/components/parameters/page"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TopicDetail"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [Administration]
      operationId: createTopic
      summary: Creates a topic, and returns its URL in the Location header
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewTopic"}}}
      responses:
        "202": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /admin/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [Administration]
      operationId: getTopic
      summary: Shows a topic
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/TopicDetail"}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      tags: [Administration]
      operationId: updateTopic
      summary: Adds partitions and changes configs
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TopicUpdate"}}}
      responses:
        "202": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [Administration]
      operationId: deleteTopic
      summary: Deletes a topic, if it exists
      responses:
        "202": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /admin/topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/topic"
    delete:
      tags: [Administration]
      operationId: deleteRecords
      summary: Deletes the records before an offset
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Truncation"}}}
      responses:
        "202": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /admin/consumergroups:
    get:
      tags: [Administration]
      operationId: listGroups
      summary: Lists group ids
      parameters:
        - {name: group_filter, in: query, description: "With * as its wildcard, or a /regular expression/", schema: {type: string}}
        - $ref: "#/components/parameters/perPage"
        - $ref: "#/components/parameters/page"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/consumergroups/{group}:
    parameters:
      - $ref: "#/components/parameters/group"
    get:
      tags: [Administration]
      operationId: getGroup
      summary: Shows a group
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      tags: [Administration]
      operationId: resetGroup
      summary: Resets the offsets of a group that has no members
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Reset"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Offset"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [Administration]
      operationId: deleteGroup
      summary: Deletes a group that has no members
      responses:
        "202": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /admin/bridges:
    get:
      tags: [Administration]
      operationId: listBridges
      summary: Lists bridges. The list is always empty
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, maxItems: 0}}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      tags: [REST]
      operationId: getRoot
      summary: Returns an empty object
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /brokers:
    get:
      tags: [REST]
      operationId: listBrokers
      summary: Lists broker ids
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object, properties: {brokers: {type: array, items: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /topics:
    get:
      tags: [REST]
      operationId: listTopicNames
      summary: Lists topic names
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [REST]
      operationId: describeTopic
      summary: Describes a topic
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Topic"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [REST]
      operationId: produce
      summary: Produces records
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRecords"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Produced"}}}
        default: {$ref: "#/components/responses/Error"}
  /topics/{topic}/partitions:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [REST]
      operationId: listPartitions
      summary: Describes the partitions
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Partition"}}}}
        default: {$ref: "#/components/responses/Error"}
  /topics/{topic}/partitions/{partition}:
    parameters:
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/partition"
    get:
      tags: [REST]
      operationId: describePartition
      summary: Describes a partition
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Partition"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [REST]
      operationId: produceToPartition
      summary: Produces records to one partition
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRecords"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Produced"}}}
        default: {$ref: "#/components/responses/Error"}
  /topics/{topic}/partitions/{partition}/messages:
    parameters:
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/partition"
    get:
      tags: [REST]
      operationId: readPartition
      summary: Reads without an instance
      parameters:
        - {name: offset, in: query, description: "The earliest by default", schema: {type: integer}}
        - {name: count, in: query, description: "1 by default", schema: {type: integer}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}:
    parameters:
      - $ref: "#/components/parameters/group"
    post:
      tags: [REST]
      operationId: createInstance
      summary: Creates a consumer instance
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/NewInstance"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Instance"}}}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    delete:
      tags: [REST]
      operationId: deleteInstance
      summary: Leaves the group and deletes the instance
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
      - $ref: "#/components/parameters/topic"
    get:
      tags: [REST]
      operationId: readTopic
      summary: Reads (v1). The first read subscribes
      parameters:
        - $ref: "#/components/parameters/maxBytes"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/records:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    get:
      tags: [REST]
      operationId: read
      summary: Reads (v2)
      parameters:
        - {name: timeout, in: query, description: "Milliseconds to wait for a record: 1000 by default, at most 30000", schema: {type: integer}}
        - $ref: "#/components/parameters/maxBytes"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/offsets:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    get:
      tags: [REST]
      operationId: getOffsets
      summary: Shows the group's stored offsets (v2), all of them without a body
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Offsets"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [REST]
      operationId: commit
      summary: Commits the current positions, or each given offset plus one
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Offsets"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/subscription:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    get:
      tags: [REST]
      operationId: getSubscription
      summary: Shows the subscribed topics (v2)
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [REST]
      operationId: subscribe
      summary: Subscribes to topics or to a pattern (v2)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [REST]
      operationId: unsubscribe
      summary: Ends a subscription or an assignment (v2)
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/assignments:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    get:
      tags: [REST]
      operationId: getAssignments
      summary: Shows the partitions assigned to the instance (v2)
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [REST]
      operationId: assign
      summary: Assigns partitions manually, without the group's rebalancing (v2)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/positions:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    post:
      tags: [REST]
      operationId: seek
      summary: Sets the next offsets to read (v2)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Offsets"}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/positions/beginning:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    post:
      tags: [REST]
      operationId: seekToBeginning
      summary: Seeks to the beginning (v2), of all its partitions if none is listed
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /consumers/{group}/instances/{instance}/positions/end:
    parameters:
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/instance"
    post:
      tags: [REST]
      operationId: seekToEnd
      summary: Seeks to the end (v2), of all its partitions if none is listed
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: apiKey, in: header, name: X-Auth-Token}
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "The user `token` with the key, or `user` and `password`"}
  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string}}
    partition: {name: partition, in: path, required: true, schema: {type: integer}}
    group: {name: group, in: path, required: true, schema: {type: string}}
    instance: {name: instance, in: path, required: true, schema: {type: string}}
    perPage: {name: per_page, in: query, description: All by default, schema: {type: integer, minimum: 1}}
    page: {name: page, in: query, description: X-Total-Count counts all pages, schema: {type: integer, minimum: 1}}
    maxBytes:
      name: max_bytes
      in: query
      description: The total size of the keys and values. The first record is returned whatever its size
      schema: {type: integer}
  responses:
    Error:
      description: The status is the first three digits of error_code
      headers:
        Retry-After: {description: "Seconds, with 429 and during a restart", schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error_code, message]
      properties:
        error_code: {type: integer}
        message: {type: string}
        errorCode: {type: integer, description: "As in 2017, from the Administration API"}
        errorMessage: {type: string}
    NewTopic:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        partitions: {type: integer, minimum: 1, default: 1}
        partition_count: {type: integer, minimum: 1, description: Takes precedence over partitions}
        replicationFactor: {type: integer, minimum: -1, maximum: 9}
        configs: {$ref: "#/components/schemas/Configs"}
    TopicUpdate:
      type: object
      additionalProperties: false
      properties:
        new_total_partition_count: {type: integer, description: At least the current number of partitions}
        configs: {$ref: "#/components/schemas/Configs"}
    Configs:
      oneOf:
        - type: object
          description: Kafka's keys in camel case
          properties:
            retentionMs: {type: integer}
            cleanupPolicy: {type: string}
        - type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              value: {type: string}
              reset_to_default: {type: boolean}
    TopicDetail:
      type: object
      properties:
        name: {type: string}
        partitions: {type: integer}
        retentionMs: {type: [integer, "null"], description: "-1 for no limit, 0 while it is marked for deletion, and null without the DescribeConfigs permission"}
        markedForDeletion: {type: boolean}
        replicationFactor: {type: integer, minimum: 0, maximum: 9}
        cleanupPolicy: {type: [string, "null"]}
        configs: {type: object, additionalProperties: {type: string}}
        replicaAssignments:
          type: array
          items:
            type: object
            properties:
              id: {type: integer}
              brokers: {type: object, properties: {replicas: {type: array, items: {type: integer}}}}
    Truncation:
      type: object
      required: [records_to_delete]
      properties:
        records_to_delete:
          type: array
          items:
            type: object
            required: [partition, before_offset]
            properties:
              partition: {type: integer}
              before_offset: {type: integer, description: "-1 for all"}
    Group:
      type: object
      properties:
        group_id: {type: string}
        state: {type: string}
        members:
          type: array
          items:
            type: object
            properties:
              consumer_id: {type: string}
              client_id: {type: string}
              host: {type: string}
              assignments: {type: array, items: {$ref: "#/components/schemas/TopicPartition"}}
        offsets:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/TopicPartition"}]
            properties:
              current_offset: {type: integer}
              end_offset: {type: integer}
    Reset:
      type: object
      required: [mode]
      properties:
        topic: {type: string, description: By default every topic that the group has committed in}
        mode: {enum: [earliest, latest, datetime]}
        value: {type: string, format: date-time}
        execute: {type: boolean, default: false}
    Topic:
      type: object
      properties:
        name: {type: string}
        configs: {type: object, description: The topic's config overrides, additionalProperties: {type: string}}
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}}
    Partition:
      type: object
      properties:
        partition: {type: integer}
        leader: {type: integer}
        replicas:
          type: array
          items:
            type: object
            properties:
              broker: {type: integer}
              leader: {type: boolean}
              in_sync: {type: boolean}
    Bytes: {type: [string, "null"], contentEncoding: base64}
    NewRecords:
      type: object
      required: [records]
      properties:
        records:
          type: array
          minItems: 1
          maxItems: 100000
          items:
            type: object
            additionalProperties: false
            properties:
              key: {$ref: "#/components/schemas/Bytes"}
              value: {$ref: "#/components/schemas/Bytes"}
              partition: {type: [integer, "null"]}
    Produced:
      type: object
      properties:
        offsets:
          type: array
          description: One entry for each record, with either its partition and offset or its error
          items:
            type: object
            properties:
              partition: {type: [integer, "null"]}
              offset: {type: [integer, "null"]}
              error_code: {enum: [50002, 50003, null]}
              error: {type: [string, "null"]}
        key_schema_id: {type: "null"}
        value_schema_id: {type: "null"}
    Record:
      type: object
      properties:
        topic: {type: string, description: Only in v2}
        key: {$ref: "#/components/schemas/Bytes"}
        value: {$ref: "#/components/schemas/Bytes"}
        partition: {type: integer}
        offset: {type: integer}
    NewInstance:
      type: object
      properties:
        name: {type: string, description: Generated if it is left out}
        id: {type: string, deprecated: true, description: Takes precedence over name}
        format: {const: binary}
        auto.offset.reset: {enum: [smallest, earliest, largest, latest], default: largest}
        auto.commit.enable: {enum: ["true", "false", true, false]}
    Instance:
      type: object
      properties:
        instance_id: {type: string}
        base_uri: {type: string, format: uri}
    Subscription:
      type: object
      properties:
        topics: {type: array, items: {type: string}}
        topic_pattern: {type: string, writeOnly: true, description: "In place of topics: must match a whole name"}
    TopicPartition:
      type: object
      required: [topic, partition]
      properties:
        topic: {type: string}
        partition: {type: integer}
    Partitions:
      type: object
      required: [partitions]
      properties:
        partitions: {type: array, items: {$ref: "#/components/schemas/TopicPartition"}}
    Offset:
      allOf: [{$ref: "#/components/schemas/TopicPartition"}]
      required: [offset]
      properties:
        offset: {type: integer, minimum: 0}
        metadata: {type: string}
    Offsets:
      type: object
      properties:
        offsets: {type: array, items: {$ref: "#/components/schemas/Offset"}}
    Committed:
      allOf: [{$ref: "#/components/schemas/TopicPartition"}]
      properties:
        consumed: {type: integer, description: The last offset read}
        committed: {type: integer, description: Also the last offset read. The group stores that offset plus one}
