import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.apache.tsfile.common.conf.TSFileDescriptor;
import org.apache.tsfile.encoding.encoder.TSEncodingBuilder;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.enums.CompressionType;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.read.common.Path;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.chunk.ChunkWriterImpl;
import org.apache.tsfile.write.chunk.TimeChunkWriter;
import org.apache.tsfile.write.chunk.ValueChunkWriter;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.apache.tsfile.write.writer.TsFileIOWriter;

/**
 * A test file being written. It prints every point that it hands to the library.
 *
 * <p>Each device has two chunks of three pages. A page holds three TS_2DIFF blocks and spans about
 * 600 ms, so an interval of 1000 leaves some pages whole and cuts others in mid-block.
 */
final class Sample implements AutoCloseable {
  static final int PAGE_ROWS = 300;
  static final int CHUNK_ROWS = 3 * PAGE_ROWS;
  private static final int CHUNKS = 2;
  private static final String[] WORDS = {"ok", "warn", "idle", "温度", "😀", "a longer word"};

  /** Says which rows of a device have no value in a column. */
  interface Nulls {
    boolean at(int column, int row);
  }

  enum Layout {
    PLAIN,
    /** Two columns at a time for all chunks, as IoTDB's compaction writes wide devices. */
    BATCHED,
    /** A null takes no row, as in the tree model of the C++ writer before 2.5.0. */
    NULLS_OMITTED
  }

  final TsFileIOWriter file;
  private final Random random;
  private final CompressionType compression;

  Sample(String dir, String name, CompressionType compression) throws IOException {
    var path = new File(dir, name + ".tsfile");
    Records.print("file", path.getPath());
    file = new TsFileIOWriter(path);
    random = new Random(name.hashCode());
    this.compression = compression;
  }

  @Override
  public void close() throws IOException {
    file.endFile();
  }

  static IDeviceID treeDevice(String path) {
    return new Path(path, "s", true).getIDeviceID();
  }

  List<MeasurementSchema> columns(TSEncoding encoding, TSDataType... types) {
    List<MeasurementSchema> columns = new ArrayList<>();
    for (TSDataType type : types) {
      String name = (type + "_" + encoding).toLowerCase(Locale.ROOT);
      columns.add(new MeasurementSchema(name, type, encoding, compression));
    }
    return columns;
  }

  /** Every type in IoTDB's default encoding, except BOOLEAN: Python cannot read it in RLE. */
  List<MeasurementSchema> defaultColumns() {
    List<MeasurementSchema> all = columns(TSEncoding.PLAIN, TSDataType.BOOLEAN);
    all.addAll(columns(TSEncoding.TS_2DIFF, TSDataType.INT32, TSDataType.INT64));
    all.addAll(columns(TSEncoding.TS_2DIFF, TSDataType.DATE, TSDataType.TIMESTAMP));
    all.addAll(columns(TSEncoding.GORILLA, TSDataType.FLOAT, TSDataType.DOUBLE));
    all.addAll(columns(TSEncoding.PLAIN, TSDataType.TEXT, TSDataType.STRING, TSDataType.BLOB));
    return all;
  }

  Nulls scattered(double share) {
    return (column, row) -> random.nextDouble() < share;
  }

  /** Mostly nulls, with a page, a chunk and a column that are all null, and such rows. */
  Nulls sparse() {
    return (column, row) ->
        switch (column) {
          case 0 -> row / PAGE_ROWS == 1;
          case 1 -> row < CHUNK_ROWS;
          case 2 -> true;
          default -> false;
        } || random.nextDouble() < 0.8;
  }

  void writeNonAligned(IDeviceID device, List<MeasurementSchema> columns) throws IOException {
    for (long[] times : chunkTimes()) {
      file.startChunkGroup(device);
      for (MeasurementSchema column : columns) {
        var chunk = new ChunkWriterImpl(column);
        var written = new Records.Series(device, Release.name(column), column.getType());
        for (int row = 0; row < times.length; row++) {
          Object value = draw(column.getType(), row);
          write(chunk, times[row], value);
          written.add(times[row], value);
          if ((row + 1) % PAGE_ROWS == 0) {
            chunk.sealCurrentPage();
          }
        }
        chunk.writeToFileWriter(file);
        written.print();
      }
      file.endChunkGroup();
    }
  }

  void writeAligned(IDeviceID device, List<MeasurementSchema> columns, Nulls nulls, Layout layout)
      throws IOException {
    long[][] times = chunkTimes();
    int batch = layout == Layout.BATCHED ? 2 : columns.size();
    file.startChunkGroup(device);
    for (int first = 0; first < columns.size(); first += batch) {
      for (int chunk = 0; chunk < CHUNKS; chunk++) {
        if (first == 0) {
          writeTimeChunk(device, times[chunk]);
        }
        for (int column = first; column < first + batch; column++) {
          boolean[] isNull = new boolean[CHUNK_ROWS];
          for (int row = 0; row < CHUNK_ROWS; row++) {
            isNull[row] = nulls.at(column, chunk * CHUNK_ROWS + row);
          }
          writeValueChunk(device, columns.get(column), times[chunk], isNull, layout);
        }
      }
    }
    file.endChunkGroup();
  }

  private void writeTimeChunk(IDeviceID device, long[] times) throws IOException {
    var encoding = TSEncoding.valueOf(TSFileDescriptor.getInstance().getConfig().getTimeEncoder());
    var encoder = TSEncodingBuilder.getEncodingBuilder(encoding).getEncoder(TSDataType.INT64);
    var chunk = new TimeChunkWriter("", compression, encoding, encoder);
    var written = new Records.Series(device, "", TSDataType.VECTOR);
    for (int row = 0; row < times.length; row++) {
      chunk.write(times[row]);
      written.add(times[row], null);
      if ((row + 1) % PAGE_ROWS == 0) {
        chunk.sealCurrentPage();
      }
    }
    chunk.writeToFileWriter(file);
    written.print();
  }

  private void writeValueChunk(
      IDeviceID device, MeasurementSchema column, long[] times, boolean[] isNull, Layout layout)
      throws IOException {
    String name = Release.name(column);
    var chunk =
        new ValueChunkWriter(
            name, compression, column.getType(), column.getEncodingType(), column.getValueEncoder());
    var written = new Records.Series(device, name, column.getType());
    for (int row = 0; row < times.length; row++) {
      if (!isNull[row]) {
        Object value = draw(column.getType(), row);
        write(chunk, times[row], value);
        written.add(times[row], value);
      } else if (layout != Layout.NULLS_OMITTED) {
        chunk.write(times[row], 0, true);
      }
      if ((row + 1) % PAGE_ROWS == 0) {
        chunk.sealCurrentPage();
      }
    }
    chunk.writeToFileWriter(file);
    written.print();
  }

  /** Irregular times that start below zero. */
  private long[][] chunkTimes() {
    long[][] chunks = new long[CHUNKS][CHUNK_ROWS];
    long[] time = {-1100};
    for (long[] chunk : chunks) {
      Arrays.setAll(chunk, row -> time[0] += 1 + random.nextInt(3));
    }
    return chunks;
  }

  /**
   * Runs and noise by turns. Floats are positive quarters, which even the lossy encodings keep.
   */
  private Object draw(TSDataType type, int row) {
    int n = row / 20 % 3 == 0 ? 1 + row / 20 : 1 + random.nextInt(4000);
    return switch (type) {
      case BOOLEAN -> (Object) (n % 2 == 0);
      case INT32 -> (Object) (n - 2000);
      case DATE -> (Object) ((2000 + n % 30) * 10_000 + (1 + n % 12) * 100 + 1 + n % 28);
      case INT64, TIMESTAMP -> (Object) ((n - 2000) * 100_003L);
      case FLOAT -> (Object) (n / 4f);
      case DOUBLE -> (Object) (n / 4d);
      case BLOB -> new Binary(new byte[] {(byte) (n | 1), (byte) 0xff});
      default -> new Binary(WORDS[n % WORDS.length].getBytes(StandardCharsets.UTF_8));
    };
  }

  private static void write(ChunkWriterImpl chunk, long time, Object value) {
    switch (chunk.getDataType()) {
      case BOOLEAN -> chunk.write(time, (boolean) value);
      case INT32, DATE -> chunk.write(time, (int) value);
      case INT64, TIMESTAMP -> chunk.write(time, (long) value);
      case FLOAT -> chunk.write(time, (float) value);
      case DOUBLE -> chunk.write(time, (double) value);
      default -> chunk.write(time, (Binary) value);
    }
  }

  private static void write(ValueChunkWriter chunk, long time, Object value) {
    switch (chunk.getDataType()) {
      case BOOLEAN -> chunk.write(time, (boolean) value, false);
      case INT32, DATE -> chunk.write(time, (int) value, false);
      case INT64, TIMESTAMP -> chunk.write(time, (long) value, false);
      case FLOAT -> chunk.write(time, (float) value, false);
      case DOUBLE -> chunk.write(time, (double) value, false);
      default -> chunk.write(time, (Binary) value, false);
    }
  }
}
