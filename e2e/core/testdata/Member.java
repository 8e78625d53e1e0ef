import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/** Reads and commits with Kafka's own client. Arguments: brokers, protocol, name of both group and topic. */
public class Member {
  public static void main(String[] args) {
    String protocol = args[1], name = args[2];
    Properties config = new Properties();
    config.put("bootstrap.servers", args[0]);
    config.put("enable.metrics.push", "false");
    if (protocol.equals("streams")) {
      stream(config, name);
      return;
    }
    config.put("group.id", name);
    config.put("key.deserializer", ByteArrayDeserializer.class);
    config.put("value.deserializer", ByteArrayDeserializer.class);
    if (protocol.equals("share")) {
      share(config, name);
    } else {
      consume(config, protocol, name);
    }
  }

  static void consume(Properties config, String protocol, String topic) {
    config.put("auto.offset.reset", "earliest");
    config.put("auto.commit.interval.ms", "100");
    if (protocol.equals("consumer")) {
      config.put("group.protocol", "consumer");
    } else {
      config.put("session.timeout.ms", "10000");
      config.put("heartbeat.interval.ms", "500");
    }
    var consumer = new KafkaConsumer<byte[], byte[]>(config);
    if (protocol.equals("assign")) {
      consumer.assign(List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1)));
    } else {
      consumer.subscribe(List.of(topic));
    }
    while (true) {
      consumer.poll(Duration.ofMillis(200));
    }
  }

  static void share(Properties config, String topic) {
    var consumer = new KafkaShareConsumer<byte[], byte[]>(config);
    consumer.subscribe(List.of(topic));
    while (true) {
      consumer.poll(Duration.ofMillis(200));
      consumer.commitSync();
    }
  }

  static void stream(Properties config, String name) {
    config.put("application.id", name);
    config.put("group.protocol", "streams");
    config.put("commit.interval.ms", "100");
    var builder = new StreamsBuilder();
    builder.stream(name, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> {});
    new KafkaStreams(builder.build(), config).start();
  }
}
