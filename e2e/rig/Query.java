import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Reads a topic and prints each record's place. Arguments: brokers, topic, checkpoint, hold file. */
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
    SparkSession.builder().getOrCreate()
        .readStream()
        .format("kafka")
        .option("kafka.bootstrap.servers", args[0])
        .option("subscribe", args[1])
        .option("startingOffsets", "earliest")
        .load()
        .writeStream()
        .option("checkpointLocation", args[2])
        .foreachBatch(sink)
        .start()
        .awaitTermination();
  }
}
