<?xml version="1.0" encoding="UTF-8"?>
<!-- Kafka Connect with MirrorMaker 2 and Debezium's connector for PostgreSQL. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hubdeck</groupId>
  <artifactId>interop-connectors</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>connect-mirror</artifactId>
      <version>4.2.0</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>3.5.0.Final</version>
    </dependency>
  </dependencies>
</project>
