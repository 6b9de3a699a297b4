import static org.apache.tsfile.enums.TSDataType.BOOLEAN;
import static org.apache.tsfile.enums.TSDataType.DOUBLE;
import static org.apache.tsfile.enums.TSDataType.FLOAT;
import static org.apache.tsfile.enums.TSDataType.INT32;
import static org.apache.tsfile.enums.TSDataType.INT64;
import static org.apache.tsfile.enums.TSDataType.TEXT;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.tsfile.encoding.encoder.TSEncodingBuilder;
import org.apache.tsfile.enums.TSDataType;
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
 * Generate SHAPE START GROUPS DIR: writes a benchmark input of that many chunk groups, from the
 * time START on, and prints its number of points. The library chooses where pages end. The names
 * of the files sort from the oldest to the newest.
 */
public final class Generate {
  private static final long HOUR = 3_600_000;
  private static final long DAY = 24 * HOUR;
  private static final long WEEK = 7 * DAY;
  private static final int COMPACTION_BATCH = 10;
  private static final TSDataType[] MIXED = {
    FLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE, INT32, INT32, INT64, BOOLEAN, TEXT
  };
  private static final Binary[] STATES =
      Stream.of("running", "idle", "maintenance", "fault")
          .map(state -> new Binary(state.getBytes(StandardCharsets.UTF_8)))
          .toArray(Binary[]::new);

  private final File dir;
  private final long start;
  private final CompressionType compression;
  private final TSEncoding integerEncoding;
  private final SplittableRandom random = new SplittableRandom(1);
  private TsFileIOWriter file;
  private long points;

  private Generate(File dir, long start, boolean old) {
    this.dir = dir;
    this.start = start;
    compression = old ? CompressionType.SNAPPY : CompressionType.LZ4;
    integerEncoding = old ? TSEncoding.RLE : TSEncoding.TS_2DIFF;
  }

  public static void main(String[] args) throws IOException {
    String shape = args[0];
    var generator = new Generate(new File(args[3]), Long.parseLong(args[1]), shape.equals("old"));
    generator.writeShape(shape, Integer.parseInt(args[2]));
    System.out.println(generator.points);
  }

  private void writeShape(String shape, int groups) throws IOException {
    switch (shape) {
      case "mixed", "old" -> writeFile("input", () -> mixed(groups));
      case "wide" -> writeFile("input", () -> wide(groups));
      case "devices" -> writeFile("input", () -> manyDevices(groups));
      case "long" -> writeFile("input", () -> longSeries(groups));
      case "overlap" -> overlap(groups);
      case "year" -> year(groups);
      default -> throw new IllegalArgumentException("no shape " + shape);
    }
  }

  private interface Contents {
    void write() throws IOException;
  }

  private void writeFile(String name, Contents contents) throws IOException {
    file = new TsFileIOWriter(new File(dir, name + ".tsfile"));
    contents.write();
    file.endFile();
  }

  /**
   * Two files of the mixed shape, with the same series over the same span. Each draws its own
   * values and its own jitter, so an eighth of their times are equal and the rest interleave.
   */
  private void overlap(int groups) throws IOException {
    writeFile("1-older", () -> mixed(groups / 2));
    writeFile("2-newer", () -> mixed(groups / 2));
  }

  /**
   * 5 aligned devices of 8 columns: a row every 5 minutes, and a file every 6 hours from the start
   * of a weekly partition. As on a server, a name has the file's time and its number in its week.
   */
  private void year(int groups) throws IOException {
    Sensor[][] devices = devices(5, 8, MIXED);
    long untilNextWeek = Math.floorMod(-start, WEEK);
    long fileSpan = 6 * HOUR;
    for (int n = 0; n < groups / devices.length; n++) {
      long offset = untilNextWeek + n * fileSpan;
      long version = n % (WEEK / fileSpan) + 1;
      writeFile(
          (start + offset) + "-" + version + "-0-0",
          () -> {
            for (int d = 0; d < devices.length; d++) {
              writeGroup(d, true, devices[d], times(offset, 72, 300_000));
            }
          });
    }
  }

  /** 50 devices of 10 columns, half of them aligned: a row every 20 s, flushed every 30,000. */
  private void mixed(int groups) throws IOException {
    Sensor[][] devices = devices(50, 10, MIXED);
    for (int d = 0; d < devices.length; d += 2) {
      for (int column = 2; column < MIXED.length; column += 3) {
        devices[d][column].nullShare = 0.1;
      }
    }
    for (int group = 0; group < groups; group++) {
      int d = group % devices.length;
      long[] times = times(group / devices.length * 30_000L * 20_000, 30_000, 20_000);
      writeGroup(d, d % 2 == 0, devices[d], times);
    }
  }

  /** 50 aligned devices of 500 columns, 90% null, with two chunks of 13,500 rows in a group. */
  private void wide(int groups) throws IOException {
    Sensor[][] devices = devices(50, 500, MIXED);
    Stream.of(devices).flatMap(Stream::of).forEach(sensor -> sensor.nullShare = 0.9);
    for (int group = 0; group < groups; group++) {
      int d = group % devices.length;
      long[] times = times(group / devices.length * 27_000L * 20_000, 27_000, 20_000);
      startGroup(d);
      writeAligned(
          devices[d],
          COMPACTION_BATCH,
          Arrays.copyOfRange(times, 0, 13_500),
          Arrays.copyOfRange(times, 13_500, 27_000));
      file.endChunkGroup();
    }
  }

  /** 10,000 devices, half of them aligned, that each send 1,500 rows on one day of the week. */
  private void manyDevices(int groups) throws IOException {
    Sensor[][] devices = devices(10_000, 7, FLOAT, INT32, DOUBLE, INT64, BOOLEAN);
    for (int group = 0; group < groups; group++) {
      int d = group % devices.length;
      long day = group / devices.length * 7 + d % 7;
      writeGroup(d, d % 2 == 0, devices[d], times(day * DAY, 1_500, 20_000));
    }
  }

  /** One aligned device of five columns: a row every second, flushed every 500,000. */
  private void longSeries(int groups) throws IOException {
    Sensor[] sensors = devices(1, 5, FLOAT, FLOAT, DOUBLE, DOUBLE, INT64)[0];
    for (int group = 0; group < groups; group++) {
      writeGroup(0, true, sensors, times(group * 500_000L * 1_000, 500_000, 1_000));
    }
  }

  private Sensor[][] devices(int count, int columns, TSDataType... types) {
    Sensor[][] devices = new Sensor[count][columns];
    for (Sensor[] device : devices) {
      Arrays.setAll(device, column -> new Sensor("s" + column, types[column % types.length]));
    }
    return devices;
  }

  /** Evenly spaced times with a few milliseconds of jitter. */
  private long[] times(long offset, int rows, long step) {
    return IntStream.range(0, rows)
        .mapToLong(row -> start + offset + row * step + random.nextInt(8))
        .toArray();
  }

  private void startGroup(int device) throws IOException {
    // Path is the one way to a device id that both library versions share.
    String name = "root.plant.l" + device % 5 + ".d" + device;
    file.startChunkGroup(new Path(name, "s", true).getIDeviceID());
  }

  private void writeGroup(int device, boolean aligned, Sensor[] sensors, long[] times)
      throws IOException {
    startGroup(device);
    if (aligned) {
      writeAligned(sensors, sensors.length, times);
    } else {
      for (Sensor sensor : sensors) {
        var chunk = new ChunkWriterImpl(sensor.schema);
        for (long time : times) {
          sensor.write(chunk, time);
        }
        chunk.writeToFileWriter(file);
      }
    }
    file.endChunkGroup();
  }

  /** Writes every chunk of one batch of columns before the next batch, as compaction does. */
  private void writeAligned(Sensor[] sensors, int batch, long[]... chunks) throws IOException {
    List<AlignedChunk> encoded = new ArrayList<>();
    for (long[] times : chunks) {
      encoded.add(encodeAligned(sensors, times));
    }
    for (int first = 0; first < sensors.length; first += batch) {
      for (AlignedChunk chunk : encoded) {
        if (first == 0) {
          chunk.time.writeToFileWriter(file);
        }
        for (int column = first; column < first + batch; column++) {
          chunk.values[column].writeToFileWriter(file);
        }
      }
    }
  }

  private record AlignedChunk(TimeChunkWriter time, ValueChunkWriter[] values) {}

  private AlignedChunk encodeAligned(Sensor[] sensors, long[] times) {
    var timeEncoder = TSEncodingBuilder.getEncodingBuilder(TSEncoding.TS_2DIFF).getEncoder(INT64);
    var timeChunk = new TimeChunkWriter("", compression, TSEncoding.TS_2DIFF, timeEncoder);
    var values = Stream.of(sensors).map(Sensor::valueChunk).toArray(ValueChunkWriter[]::new);
    for (long time : times) {
      timeChunk.write(time);
      boolean pageFull = timeChunk.checkPageSizeAndMayOpenANewPage();
      for (int column = 0; column < sensors.length; column++) {
        if (random.nextDouble() < sensors[column].nullShare) {
          values[column].write(time, 0, true);
        } else {
          sensors[column].write(values[column], time);
          pageFull |= values[column].checkPageSizeAndMayOpenANewPage();
        }
      }
      if (pageFull) {
        timeChunk.sealCurrentPage();
        Stream.of(values).forEach(ValueChunkWriter::sealCurrentPage);
      }
    }
    return new AlignedChunk(timeChunk, values);
  }

  /** A reading that drifts and often repeats, or for INT64 a counter. */
  private final class Sensor {
    final String name;
    final TSDataType type;
    final MeasurementSchema schema;
    double nullShare;
    private double level = 20 + random.nextInt(500);

    Sensor(String name, TSDataType type) {
      this.name = name;
      this.type = type;
      TSEncoding encoding =
          switch (type) {
            case FLOAT, DOUBLE -> TSEncoding.GORILLA;
            case INT32, INT64 -> integerEncoding;
            case BOOLEAN -> TSEncoding.RLE;
            default -> TSEncoding.PLAIN;
          };
      schema = new MeasurementSchema(name, type, encoding, compression);
    }

    ValueChunkWriter valueChunk() {
      return new ValueChunkWriter(
          name, compression, type, schema.getEncodingType(), schema.getValueEncoder());
    }

    void write(ChunkWriterImpl chunk, long time) {
      advance();
      switch (type) {
        case FLOAT -> chunk.write(time, (float) reading());
        case DOUBLE -> chunk.write(time, reading());
        case INT32 -> chunk.write(time, (int) (level * 10));
        case INT64 -> chunk.write(time, (long) level);
        case BOOLEAN -> chunk.write(time, isOn());
        default -> chunk.write(time, state());
      }
    }

    void write(ValueChunkWriter chunk, long time) {
      advance();
      switch (type) {
        case FLOAT -> chunk.write(time, (float) reading(), false);
        case DOUBLE -> chunk.write(time, reading(), false);
        case INT32 -> chunk.write(time, (int) (level * 10), false);
        case INT64 -> chunk.write(time, (long) level, false);
        case BOOLEAN -> chunk.write(time, isOn(), false);
        default -> chunk.write(time, state(), false);
      }
    }

    private void advance() {
      points++;
      if (type == INT64) {
        level += random.nextInt(100);
      } else if (random.nextInt(4) != 0) {
        level += random.nextGaussian() * 0.3;
      }
    }

    private double reading() {
      return Math.round(level * 100) / 100.0;
    }

    private boolean isOn() {
      return ((long) level & 4) == 0;
    }

    private Binary state() {
      return STATES[Math.floorMod((long) level / 3, STATES.length)];
    }
  }
}
