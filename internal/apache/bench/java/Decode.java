import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.ChunkMetadata;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.TimeseriesMetadata;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.Chunk;
import org.apache.tsfile.read.common.block.TsBlock;
import org.apache.tsfile.read.reader.IChunkReader;
import org.apache.tsfile.read.reader.IPageReader;
import org.apache.tsfile.read.reader.chunk.ChunkReader;
import org.apache.tsfile.read.reader.chunk.TableChunkReader;

/**
 * Decodes every point of a file, or of the files in a folder, with the library's columnar reader.
 *
 * <p>Decode time PATH RUNS prints the seconds and the points of each run. Decode checksum PATH
 * prints the points and a checksum that does not depend on their order or their files.
 */
public final class Decode {
  private final boolean withChecksum;
  private long points;
  private long checksum;

  private Decode(boolean withChecksum) {
    this.withChecksum = withChecksum;
  }

  public static void main(String[] args) throws IOException {
    List<Path> files;
    try (var tree = Files.walk(Path.of(args[1]))) {
      files = tree.filter(path -> path.toString().endsWith(".tsfile")).toList();
    }
    boolean withChecksum = args[0].equals("checksum");
    for (int run = withChecksum ? 1 : Integer.parseInt(args[2]); run > 0; run--) {
      var decode = new Decode(withChecksum);
      long start = System.nanoTime();
      for (Path file : files) {
        decode.file(file);
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      System.out.println(withChecksum ? "checksum " + decode.checksum : "seconds " + seconds);
      System.out.println("points " + decode.points);
    }
  }

  private void file(Path path) throws IOException {
    try (var file = new TsFileSequenceReader(path.toString())) {
      for (var entry : file.getAllTimeseriesMetadata(true).entrySet()) {
        device(file, entry.getKey(), entry.getValue());
      }
    }
  }

  private void device(TsFileSequenceReader file, IDeviceID device, List<TimeseriesMetadata> series)
      throws IOException {
    TimeseriesMetadata first = series.get(0);
    if (!first.getMeasurementId().isEmpty()) {
      for (TimeseriesMetadata one : series) {
        for (int position = 0; position < one.getChunkMetadataList().size(); position++) {
          pages(new ChunkReader(chunk(file, one, position)), device, List.of(one));
        }
      }
      return;
    }
    List<TimeseriesMetadata> columns = series.subList(1, series.size());
    for (int position = 0; position < first.getChunkMetadataList().size(); position++) {
      List<Chunk> values = new ArrayList<>();
      for (TimeseriesMetadata column : columns) {
        values.add(chunk(file, column, position));
      }
      pages(new TableChunkReader(chunk(file, first, position), values, null), device, columns);
    }
  }

  private static Chunk chunk(TsFileSequenceReader file, TimeseriesMetadata series, int position)
      throws IOException {
    var chunk = (ChunkMetadata) series.getChunkMetadataList().get(position);
    return chunk.getStatistics().getCount() == 0 ? null : file.readMemChunk(chunk);
  }

  private void pages(IChunkReader chunk, IDeviceID device, List<TimeseriesMetadata> columns)
      throws IOException {
    List<TSDataType> types = columns.stream().map(TimeseriesMetadata::getTsDataType).toList();
    for (IPageReader page : chunk.loadPageReaderList()) {
      page.initTsBlockBuilder(types);
      TsBlock block = page.getAllSatisfiedData();
      for (int k = 0; k < columns.size(); k++) {
        Column column = block.getColumn(k);
        long series = withChecksum ? (device + "." + columns.get(k).getMeasurementId()).hashCode() : 0;
        for (int row = 0; row < block.getPositionCount(); row++) {
          if (column.isNull(row)) {
            continue;
          }
          points++;
          if (withChecksum) {
            checksum += mix(mix(mix(series) + block.getTimeByIndex(row)) + bits(types.get(k), column, row));
          }
        }
      }
    }
  }

  private static long bits(TSDataType type, Column column, int row) {
    return switch (type) {
      case BOOLEAN -> column.getBoolean(row) ? 1 : 0;
      case INT32, DATE -> column.getInt(row);
      case INT64, TIMESTAMP -> column.getLong(row);
      case FLOAT -> Float.floatToRawIntBits(column.getFloat(row));
      case DOUBLE -> Double.doubleToRawLongBits(column.getDouble(row));
      default -> Arrays.hashCode(column.getBinary(row).getValues());
    };
  }

  /** SplitMix64's finalizer. Without it, values that swap places would leave the sum unchanged. */
  private static long mix(long x) {
    x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
    x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
    return x ^ x >>> 31;
  }
}
