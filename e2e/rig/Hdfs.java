import java.io.File;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import com.sun.net.httpserver.HttpServer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Runs two NameNodes and a DataNode. Arguments: the folder of the configuration, the two RPC ports, and the port on
 * which the test gives its orders.
 */
public class Hdfs {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.addResource(new Path(args[0], "core-site.xml"));
    conf.addResource(new Path(args[0], "hdfs-site.xml"));
    UserGroupInformation.setConfiguration(conf);
    MiniDFSNNTopology topology = new MiniDFSNNTopology().addNameservice(new MiniDFSNNTopology.NSConf(conf.get("dfs.nameservices"))
        .addNN(new MiniDFSNNTopology.NNConf("nn0").setIpcPort(Integer.parseInt(args[1])))
        .addNN(new MiniDFSNNTopology.NNConf("nn1").setIpcPort(Integer.parseInt(args[2]))));
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File("data").getAbsoluteFile()).nnTopology(topology).build();
    cluster.transitionToActive(0);
    cluster.waitActive();
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(java.net.URI.create("hdfs://" + conf.get("dfs.nameservices")), conf);

    HttpServer orders = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[3])), 0);
    orders.setExecutor(java.util.concurrent.Executors.newCachedThreadPool());
    orders.createContext("/", exchange -> {
      String order = exchange.getRequestURI().getQuery();
      Path path = new Path(null, null, exchange.getRequestURI().getPath());
      byte[] body = exchange.getRequestBody().readAllBytes();
      try {
        switch (order) {
          case "write" -> { // as Spark does: under another name, and then renamed
            Path temporary = new Path(path.getParent(), "." + java.util.UUID.randomUUID() + ".tmp");
            try (OutputStream out = fs.create(temporary)) {
              out.write(body);
            }
            fs.rename(temporary, path, Options.Rename.OVERWRITE);
          }
          case "chmod" -> fs.setPermission(path, new FsPermission(new String(body)));
          case "activate" -> cluster.transitionToActive(body[0] - '0');
          case "standby" -> cluster.transitionToStandby(body[0] - '0');
          case "stop" -> cluster.shutdownNameNode(body[0] - '0');
          case "stopDataNode" -> cluster.stopDataNode(0);
          default -> throw new IllegalArgumentException(order);
        }
        exchange.sendResponseHeaders(200, -1);
      } catch (Exception e) {
        e.printStackTrace();
        exchange.sendResponseHeaders(500, -1);
      }
      exchange.close();
    });
    orders.start();
    System.out.println("HDFS is ready");
  }
}
