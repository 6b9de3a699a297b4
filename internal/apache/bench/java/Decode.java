import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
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
 * Decodes every point of a file with the library's columnar reader.
 *
 * <p>Decode FILE RUNS prints the seconds and the points of each run.
 */
public final class Decode {
  /** Takes the points of a series. A value comes as its bits, or as a hash of its bytes. */
  interface Series {
    void add(long time, long value);
  }

  private final Function<String, Series> seriesByPath;
  private long points;

  /** Without a function, the points are only counted. */
  Decode(Function<String, Series> seriesByPath) {
    this.seriesByPath = seriesByPath;
  }

  public static void main(String[] args) throws IOException {
    for (int run = 0; run < Integer.parseInt(args[1]); run++) {
      var decode = new Decode(null);
      long start = System.nanoTime();
      decode.file(args[0]);
      System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
      System.out.println("points " + decode.points);
    }
  }

  void file(String path) throws IOException {
    try (var file = new TsFileSequenceReader(path)) {
      for (var entry : file.getAllTimeseriesMetadata(true).entrySet()) {
        device(file, entry.getKey(), entry.getValue());
      }
    }
  }

  void device(TsFileSequenceReader file, IDeviceID device, List<TimeseriesMetadata> series)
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
        String name = columns.get(k).getMeasurementId();
        Series series = seriesByPath == null ? null : seriesByPath.apply(device + "." + name);
        for (int row = 0; row < block.getPositionCount(); row++) {
          if (column.isNull(row)) {
            continue;
          }
          points++;
          if (series != null) {
            series.add(block.getTimeByIndex(row), bits(types.get(k), column, row));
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
}
