import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.TableSchema;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.Chunk;
import org.apache.tsfile.read.reader.IChunkReader;
import org.apache.tsfile.read.reader.chunk.TableChunkReader;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** What differs between the library's release lines, for 2.x. */
final class Release {
  static String name(MeasurementSchema column) {
    return column.getMeasurementName();
  }

  static List<String> segments(IDeviceID device) {
    return IntStream.range(0, device.segmentNum())
        .mapToObj(i -> (String) device.segment(i))
        .toList();
  }

  /** Keeps the rows in which every value is null. */
  static IChunkReader alignedReader(Chunk time, List<Chunk> values) throws IOException {
    return new TableChunkReader(time, values, null);
  }

  static void printMetadata(TsFileSequenceReader file) throws IOException {
    Map<String, TableSchema> tables = file.getTableSchemaMap();
    if (tables != null) {
      tables.forEach((name, schema) -> Records.print("table", name, describe(schema)));
    }
    Map<String, String> properties = file.readFileMetadata().getTsFileProperties();
    if (properties != null) {
      properties.forEach(
          (key, value) ->
              Records.print("property", key, value == null ? "\\N" : Records.escape(value)));
    }
  }

  private static String describe(TableSchema schema) {
    List<String> columns = new ArrayList<>();
    for (var column : schema.getColumnSchemas()) {
      Object category = schema.getColumnTypes().get(columns.size());
      columns.add(column.getMeasurementName() + ":" + column.getType() + ":" + category);
    }
    return String.join(" ", columns);
  }
}
