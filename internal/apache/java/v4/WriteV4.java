import static org.apache.tsfile.enums.ColumnCategory.FIELD;
import static org.apache.tsfile.enums.ColumnCategory.TAG;
import static org.apache.tsfile.enums.ColumnCategory.TIME;
import static org.apache.tsfile.file.metadata.enums.CompressionType.LZ4;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.ColumnSchema;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.TableSchema;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** WriteV4 DIR: writes the samples of WriteTrees, and those that only V4 can hold. */
public final class WriteV4 {
  private static final ColumnSchema SITE = new ColumnSchema("site", TSDataType.STRING, TAG);
  private static final ColumnSchema ID = new ColumnSchema("id", TSDataType.STRING, TAG);

  public static void main(String[] args) throws IOException {
    String dir = args[0];
    WriteTrees.main(args);
    WriteTrees.encoded(dir, "camel", TSEncoding.CAMEL, TSDataType.DOUBLE);

    String[][] devices = {{"t", "north", "a.b"}, {"t", null, "c"}, {"t", "south", null}};
    table(dir, "table", Sample.Layout.PLAIN, List.of(SITE, ID), devices);
    table(dir, "table-batched", Sample.Layout.BATCHED, List.of(SITE, ID), devices);
    var takenAt = new ColumnSchema("taken_at", TSDataType.TIMESTAMP, TIME);
    table(dir, "time-column", Sample.Layout.PLAIN, List.of(ID, takenAt), new String[] {"t", "a"});
  }

  private static void table(
      String dir, String name, Sample.Layout layout, List<ColumnSchema> keys, String[]... devices)
      throws IOException {
    try (var sample = new Sample(dir, name, LZ4)) {
      List<MeasurementSchema> fields = sample.defaultColumns();
      List<ColumnSchema> columns = new ArrayList<>(keys);
      fields.forEach(f -> columns.add(new ColumnSchema(Release.name(f), f.getType(), FIELD)));
      sample.file.getSchema().registerTableSchema(new TableSchema("t", columns));
      for (String[] segments : devices) {
        IDeviceID device = IDeviceID.Factory.DEFAULT_FACTORY.create(segments);
        sample.writeAligned(device, fields, sample.sparse(), layout);
      }
    }
  }
}
