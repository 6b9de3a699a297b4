import java.io.File;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToLongFunction;
import org.apache.iotdb.tsfile.common.conf.TSFileDescriptor;
import org.apache.iotdb.tsfile.file.metadata.enums.CompressionType;
import org.apache.iotdb.tsfile.file.metadata.enums.TSDataType;
import org.apache.iotdb.tsfile.file.metadata.enums.TSEncoding;
import org.apache.iotdb.tsfile.read.common.Path;
import org.apache.iotdb.tsfile.utils.Binary;
import org.apache.iotdb.tsfile.write.TsFileWriter;
import org.apache.iotdb.tsfile.write.record.Tablet;
import org.apache.iotdb.tsfile.write.schema.MeasurementSchema;

/** Run with org.apache.iotdb:tsfile:0.12.6. Row i has the value i, and line i of the .times file has its time. */
public class Unordered {
  static final String DEVICE = "root.old.d";
  static final int ROWS = 600;

  public static void main(String[] args) throws Exception {
    TSFileDescriptor.getInstance().getConfig().setMaxNumberOfPointsInPage(150);
    Random random = new Random(1);
    write("shuffled-rows", 1, i -> random.nextInt(400));
    write("shuffled-tablets", 50, i -> random.nextInt(400));
    write("falling-tablets", 150, i -> ROWS - i);
    write("overlapping-pages", 150, i -> i % 150 * 2 + i / 150 * 30);
    write("one-late-row", 1, i -> i == 290 ? 5 : i);
  }

  static void write(String name, int tabletRows, IntToLongFunction hourOf) throws Exception {
    List<MeasurementSchema> schemas = Arrays.asList(
        new MeasurementSchema("long", TSDataType.INT64, TSEncoding.RLE, CompressionType.SNAPPY),
        new MeasurementSchema("double", TSDataType.DOUBLE, TSEncoding.TS_2DIFF, CompressionType.LZ4),
        new MeasurementSchema("text", TSDataType.TEXT, TSEncoding.PLAIN, CompressionType.GZIP));
    try (TsFileWriter writer = new TsFileWriter(new File(name + ".tsfile")); PrintWriter times = new PrintWriter(name + ".times")) {
      for (MeasurementSchema schema : schemas) {
        writer.registerTimeseries(new Path(DEVICE, schema.getMeasurementId()), schema);
      }
      Tablet tablet = new Tablet(DEVICE, schemas, tabletRows);
      for (int i = 0; i < ROWS; i++) {
        int row = tablet.rowSize++;
        tablet.timestamps[row] = 1650000000000L + 3600000 * hourOf.applyAsLong(i);
        times.println(tablet.timestamps[row]);
        ((long[]) tablet.values[0])[row] = i;
        ((double[]) tablet.values[1])[row] = i;
        ((Binary[]) tablet.values[2])[row] = new Binary("" + i);
        if (tablet.rowSize == tabletRows) {
          writer.write(tablet);
          tablet.reset();
        }
        if (i == 449) {
          writer.flushAllChunkGroups();
        }
      }
    }
  }
}
