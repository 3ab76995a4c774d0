import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Folds an application's events into its live clusters, and joins each assignment to its cluster.
 * From the repository's root:
 *
 * <pre>
 * mvn -q -f examples/java dependency:build-classpath -Dmdep.outputFile=$PWD/class-path
 * java -cp $(cat class-path) examples/java/src/main/java/JoinClusters.java localhost:9092 points-estream
 * </pre>
 */
public class JoinClusters {
  /** Cluster ids count within a generation and a partition. */
  record Source(Object generation, Object partition) {
    static Source of(GenericRecord record) {
      return new Source(record.get("generation"), record.get("partition"));
    }
  }

  private final Map<Source, Deque<GenericRecord>> pending = new HashMap<>();
  private final Map<Source, Map<Object, GenericRecord>> live = new HashMap<>();

  public static void main(String[] arguments) throws IOException {
    // Java's default would also read the output of aborted transactions.
    Map<String, Object> settings =
        Map.of("bootstrap.servers", arguments[0], "isolation.level", "read_committed");
    var bytes = new ByteArrayDeserializer();
    var joiner = new JoinClusters();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      // The assignments' end is taken first, so that the events that they need lie before the other.
      var assignmentsEnd = ends(consumer, arguments[1] + ".assignments");
      var eventsEnd = ends(consumer, arguments[1] + ".events");
      read(consumer, eventsEnd, "event", event -> joiner.eventsOf(event).add(event));
      read(consumer, assignmentsEnd, "assignment", joiner::join);
    }
  }

  private Deque<GenericRecord> eventsOf(GenericRecord record) {
    return pending.computeIfAbsent(Source.of(record), source -> new ArrayDeque<>());
  }

  private void join(GenericRecord assignment) {
    var source = Source.of(assignment);
    var events = eventsOf(assignment);
    var clusters = live.computeIfAbsent(source, each -> new HashMap<>());
    long offset = (long) assignment.get("offset");
    // The events at an offset apply after that offset's assignment.
    while (!events.isEmpty() && (long) events.peek().get("offset") < offset) {
      var event = events.poll();
      side(event, "before").forEach(cluster -> clusters.remove(cluster.get("id")));
      side(event, "after").forEach(cluster -> clusters.put(cluster.get("id"), cluster));
    }
    var id = assignment.get("cluster_id");
    var where = id == null ? "outlier" : "cluster " + id + " at " + clusters.get(id).get("center");
    System.out.println(source.generation() + " " + source.partition() + " " + offset + " " + where);
  }

  @SuppressWarnings("unchecked")
  private static List<GenericRecord> side(GenericRecord event, String name) {
    return (List<GenericRecord>) event.get(name);
  }

  private static Map<TopicPartition, Long> ends(KafkaConsumer<?, ?> consumer, String topic) {
    var ends = new LinkedHashMap<TopicPartition, Long>();
    for (int number = 0; number < consumer.partitionsFor(topic).size(); number++) {
      ends.putAll(consumer.endOffsets(List.of(new TopicPartition(topic, number))));
    }
    return ends;
  }

  private static void read(
      KafkaConsumer<byte[], byte[]> consumer,
      Map<TopicPartition, Long> ends,
      String kind,
      Consumer<GenericRecord> action)
      throws IOException {
    var schema = new Schema.Parser().parse(new File("schemas", kind + ".avsc"));
    var reader = new GenericDatumReader<GenericRecord>(schema);
    for (var end : ends.entrySet()) {
      consumer.assign(List.of(end.getKey()));
      consumer.seekToBeginning(consumer.assignment());
      // Transactions' markers leave gaps, so the end is a position, not a record.
      while (consumer.position(end.getKey()) < end.getValue()) {
        for (var message : consumer.poll(Duration.ofMillis(200))) {
          byte[] value = message.value();
          int prefix = value[0] == 0 ? 5 : 10; // a registry's id, or a single-object header
          var decoder = DecoderFactory.get().binaryDecoder(value, prefix, value.length - prefix, null);
          if (message.offset() < end.getValue()) {
            action.accept(reader.read(null, decoder));
          }
        }
      }
    }
  }
}
