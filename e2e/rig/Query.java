import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.DataStreamReader;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;

/**
 * Reads a topic and prints each record's place. Arguments: brokers, topic, checkpoint, hold file.
 * System properties give the rest of SparkOptions.
 */
public class Query {
  public static void main(String[] args) throws Exception {
    Path hold = Path.of(args[3]);
    VoidFunction2<Dataset<Row>, Long> sink = (batch, id) -> {
      List<Row> rows = batch.select("partition", "offset").collectAsList();
      if (Files.exists(hold)) {
        System.out.println("holding batch " + id);
        while (Files.exists(hold)) {
          Thread.sleep(100);
        }
      }
      for (Row row : rows) {
        System.out.println("read " + row.getInt(0) + " " + row.getLong(1));
      }
    };
    DataStreamReader source = SparkSession.builder().getOrCreate()
        .readStream()
        .format("kafka")
        .option("kafka.bootstrap.servers", args[0])
        .option("subscribe", args[1])
        .option("startingOffsets", "earliest");
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("source.")) {
        source.option(name.substring("source.".length()), System.getProperty(name));
      }
    }
    DataStreamWriter<Row> writer = source.load().writeStream().option("checkpointLocation", args[2]);

    long recordEvery = Long.getLong("recordEveryMs");
    if (recordEvery == 0) {
      writer.foreachBatch(sink);
    } else {
      writer.format("noop")
          .option("asyncProgressTrackingEnabled", true)
          .option("asyncProgressTrackingCheckpointIntervalMs", recordEvery);
    }

    long runEvery = Long.getLong("runEveryMs");
    if (runEvery == 0) {
      writer.start().awaitTermination();
      return;
    }
    while (true) {
      long next = System.currentTimeMillis() + runEvery;
      writer.trigger(Trigger.AvailableNow()).start().awaitTermination();
      Thread.sleep(Math.max(next - System.currentTimeMillis(), 0));
    }
  }
}
