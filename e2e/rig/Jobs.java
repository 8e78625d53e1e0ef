import java.nio.file.Path;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/**
 * Runs queries in turn, each until it has read what is available. An argument is a query: its
 * checkpoint, and for each source the brokers, an option and its value, all separated by spaces.
 */
public class Jobs {
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    for (String job : args) {
      String[] words = job.split(" ");
      Dataset<Row> all = null;
      for (int i = 1; i < words.length; i += 3) {
        Dataset<Row> source = spark.readStream().format("kafka")
            .option("kafka.bootstrap.servers", words[i])
            .option(words[i + 1], words[i + 2])
            .option("startingOffsets", "earliest")
            .load();
        all = all == null ? source : all.union(source);
      }
      String name = Path.of(words[0]).getFileName().toString();
      VoidFunction2<Dataset<Row>, Long> sink = (batch, id) -> System.out.println("read " + name + " " + batch.count());
      all.writeStream().option("checkpointLocation", words[0]).trigger(Trigger.AvailableNow()).foreachBatch(sink).start().awaitTermination();
    }
    spark.stop();
  }
}
