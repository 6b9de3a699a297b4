import java.io.File;
import java.util.Arrays;
import org.apache.iotdb.tsfile.common.conf.TSFileDescriptor;
import org.apache.iotdb.tsfile.file.metadata.enums.CompressionType;
import org.apache.iotdb.tsfile.file.metadata.enums.TSDataType;
import org.apache.iotdb.tsfile.file.metadata.enums.TSEncoding;
import org.apache.iotdb.tsfile.read.common.Path;
import org.apache.iotdb.tsfile.write.TsFileWriter;
import org.apache.iotdb.tsfile.write.record.TSRecord;
import org.apache.iotdb.tsfile.write.record.datapoint.LongDataPoint;
import org.apache.iotdb.tsfile.write.schema.MeasurementSchema;

/** Run with org.apache.iotdb:tsfile:1.2.2. Row i has the value i, at i hours after 1650000000000. */
public class TimeEncoders {
  public static void main(String[] args) throws Exception {
    TSFileDescriptor.getInstance().getConfig().setMaxNumberOfPointsInPage(40);
    for (String encoder : "PLAIN RLE REGULAR GORILLA ZIGZAG CHIMP SPRINTZ RLBE".split(" ")) {
      TSFileDescriptor.getInstance().getConfig().setTimeEncoder(encoder);
      try (TsFileWriter writer = new TsFileWriter(new File("time-" + encoder.toLowerCase() + ".tsfile"))) {
        MeasurementSchema schema = new MeasurementSchema("long", TSDataType.INT64, TSEncoding.TS_2DIFF, CompressionType.ZSTD);
        writer.registerTimeseries(new Path("root.old.d"), schema);
        writer.registerAlignedTimeseries(new Path("root.old.aligned"), Arrays.asList(schema));
        for (int i = 0; i < 100; i++) {
          long time = 1650000000000L + 3600000L * i;
          writer.write(new TSRecord(time, "root.old.d").addTuple(new LongDataPoint("long", i)));
          writer.writeAligned(new TSRecord(time, "root.old.aligned").addTuple(new LongDataPoint("long", i)));
        }
      }
    }
  }
}
