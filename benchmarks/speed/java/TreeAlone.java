import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** FILE FEATURES K: replaces the file's doubles with their labels, and prints the CPU-seconds. */
public class TreeAlone {
  public static void main(String[] arguments) throws IOException {
    var file = Path.of(arguments[0]);
    int features = Integer.parseInt(arguments[1]), k = Integer.parseInt(arguments[2]);
    var values = ByteBuffer.wrap(Files.readAllBytes(file)).asDoubleBuffer();
    var points = new double[values.remaining() / features][features];
    for (var point : points) {
      values.get(point);
    }
    var labels = ByteBuffer.allocate(4 * points.length);
    var clock = ManagementFactory.getThreadMXBean();
    long start = 0;
    for (int pass = 0; pass < 2; pass++) { // the first warms the JVM
      var tree = new Tree(k);
      labels.clear();
      start = clock.getCurrentThreadCpuTime();
      for (var point : points) {
        labels.putInt(tree.labelAndLearn(point));
      }
    }
    System.out.println((clock.getCurrentThreadCpuTime() - start) / 1e9);
    Files.write(file, labels.array());
  }
}
