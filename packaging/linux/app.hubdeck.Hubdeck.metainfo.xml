<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.hubdeck.Hubdeck</id>
  <name>Hubdeck</name>
  <summary>Kafka console with a broker inside</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>Apache-2.0</project_license>
  <description>
    <p>
      Hubdeck browses, searches and sends messages, and manages topics, configs and consumer groups, on any
      Kafka cluster.
    </p>
    <p>
      It also includes a Kafka-compatible broker and a schema registry to develop against, with snapshots, faults
      and a view of the traffic. It needs neither Docker nor Java.
    </p>
  </description>
  <launchable type="desktop-id">hubdeck.desktop</launchable>
  <provides>
    <binary>hubdeck</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="@VERSION@" date="@DATE@"/>
  </releases>
</component>
