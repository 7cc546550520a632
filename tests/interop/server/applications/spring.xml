<?xml version="1.0" encoding="UTF-8"?>
<!-- Spring Boot with Spring Kafka, and the Kafka client that it chooses. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hubdeck</groupId>
  <artifactId>interop-spring</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-kafka</artifactId>
      <version>4.1.3</version>
    </dependency>
  </dependencies>
</project>
