import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/** BROKERS SOURCE TARGET COUNT K. It does less than the worker: it saves no model. */
public class TreeInStreams {
  private final GenericDatumReader<GenericRecord> reader = new GenericDatumReader<>(schema("point"));
  private final GenericRecord assignment = new GenericData.Record(schema("assignment"));
  private final GenericDatumWriter<GenericRecord> writer = new GenericDatumWriter<>(assignment.getSchema());
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final Tree tree;
  private final CountDownLatch left;
  private BinaryDecoder decoder;
  private BinaryEncoder encoder;
  private GenericRecord point;
  private long offset;

  private TreeInStreams(int count, int k) throws IOException {
    tree = new Tree(k);
    left = new CountDownLatch(count);
    reader.getData().setFastReaderEnabled(true);
  }

  public static void main(String[] arguments) throws Exception {
    var job = new TreeInStreams(Integer.parseInt(arguments[3]), Integer.parseInt(arguments[4]));
    var builder = new StreamsBuilder();
    builder
        .stream(arguments[1], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .mapValues(job::assign)
        .to(arguments[2], Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));
    var settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", arguments[2]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("state.dir", Files.createTempDirectory("streams").toString());
    settings.put("compression.type", "lz4");
    settings.put("batch.size", 500_000);
    settings.put("max.poll.records", 10_000);
    settings.put("buffered.records.per.partition", 50_000);
    try (var streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      job.left.await();
    }
  }

  private byte[] assign(byte[] value) {
    try {
      point = reader.read(point, decoder = DecoderFactory.get().binaryDecoder(value, decoder));
      var list = (List<?>) point.get("features");
      var features = new double[list.size()];
      for (int at = 0; at < features.length; at++) {
        features[at] = (Double) list.get(at);
      }
      long label = tree.labelAndLearn(features);
      assignment.put("partition", 0);
      assignment.put("offset", offset++);
      assignment.put("timestamp", 0L);
      assignment.put("record_id", point.get("id"));
      assignment.put("generation", 1);
      assignment.put("cluster_id", label < 0 ? null : label);
      bytes.reset();
      bytes.write(new byte[5]); // as a registry's prefix
      writer.write(assignment, encoder = EncoderFactory.get().binaryEncoder(bytes, encoder));
      encoder.flush();
      left.countDown();
      return bytes.toByteArray();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static Schema schema(String name) throws IOException {
    return new Schema.Parser().parse(new File("schemas", name + ".avsc"));
  }
}
