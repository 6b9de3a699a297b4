import static org.apache.tsfile.enums.TSDataType.*;
import static org.apache.tsfile.file.metadata.enums.CompressionType.LZ4;
import static org.apache.tsfile.file.metadata.enums.TSEncoding.*;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.apache.tsfile.common.conf.TSFileDescriptor;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.enums.CompressionType;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** WriteTrees DIR: writes the samples that both format versions can hold. */
public final class WriteTrees {
  public static void main(String[] args) throws IOException {
    String dir = args[0];
    // What Python cannot read has files of its own, so that it is tested on all the rest.
    TSDataType[] numbers = {INT32, INT64, DATE, TIMESTAMP, FLOAT, DOUBLE};
    encoded(dir, "plain", PLAIN, BOOLEAN, INT32, INT64, DATE, TIMESTAMP, FLOAT, DOUBLE, TEXT);
    encoded(dir, "rle", RLE, INT32, DATE);
    encoded(dir, "int64-rle", RLE, INT64, TIMESTAMP);
    encoded(dir, "boolean-rle", RLE, BOOLEAN);
    encoded(dir, "float-rle", RLE, FLOAT, DOUBLE);
    encoded(dir, "ts2diff", TS_2DIFF, numbers);
    encoded(dir, "gorilla", GORILLA, numbers);
    encoded(dir, "gorilla-v1", GORILLA_V1, FLOAT, DOUBLE);
    encoded(dir, "chimp", CHIMP, numbers);
    encoded(dir, "sprintz", SPRINTZ, INT32, INT64, FLOAT, DOUBLE);
    encoded(dir, "time-sprintz", SPRINTZ, DATE, TIMESTAMP);
    encoded(dir, "zigzag", ZIGZAG, INT32, INT64);
    encoded(dir, "time-zigzag", ZIGZAG, DATE, TIMESTAMP);
    encoded(dir, "rlbe", RLBE, INT32, INT64, DATE, TIMESTAMP);
    encoded(dir, "float-rlbe", RLBE, FLOAT, DOUBLE);
    encoded(dir, "dictionary", DICTIONARY, TEXT, STRING);

    for (CompressionType compression : CompressionType.values()) {
      try (var sample = new Sample(dir, compression.name().toLowerCase(Locale.ROOT), compression)) {
        writeBothKinds(sample, sample.defaultColumns());
      }
    }

    sparse(dir, "sparse", Sample.Layout.PLAIN);
    sparse(dir, "sparse-batched", Sample.Layout.BATCHED);
    try (var sample = new Sample(dir, "short-column", LZ4)) {
      sample.writeAligned(
          Sample.treeDevice("root.sg.aligned"),
          sample.columns(PLAIN, INT32, INT64),
          (column, row) -> column == 1 && row == 2 * Sample.CHUNK_ROWS - 10,
          Sample.Layout.NULLS_OMITTED);
    }

    var config = TSFileDescriptor.getInstance().getConfig();
    config.setTimeEncoder(PLAIN.name());
    try (var sample = new Sample(dir, "plain-time", LZ4)) {
      sample.writeNonAligned(Sample.treeDevice("root.sg.single"), sample.defaultColumns());
    }
    config.setTimeEncoder(TS_2DIFF.name());
  }

  static void encoded(String dir, String name, TSEncoding encoding, TSDataType... types)
      throws IOException {
    try (var sample = new Sample(dir, name, LZ4)) {
      writeBothKinds(sample, sample.columns(encoding, types));
    }
  }

  private static void writeBothKinds(Sample sample, List<MeasurementSchema> columns)
      throws IOException {
    sample.writeNonAligned(Sample.treeDevice("root.sg.single"), columns);
    sample.writeAligned(
        Sample.treeDevice("root.sg.aligned"), columns, sample.scattered(0.1), Sample.Layout.PLAIN);
  }

  private static void sparse(String dir, String name, Sample.Layout layout) throws IOException {
    try (var sample = new Sample(dir, name, LZ4)) {
      sample.writeAligned(
          Sample.treeDevice("root.sg.aligned"), sample.defaultColumns(), sample.sparse(), layout);
    }
  }
}
