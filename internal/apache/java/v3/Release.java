import java.io.IOException;
import java.util.List;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.PlainDeviceID;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.Chunk;
import org.apache.tsfile.read.reader.IChunkReader;
import org.apache.tsfile.read.reader.chunk.AlignedChunkReader;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** What differs between the library's release lines, for 1.1. */
final class Release {
  static String name(MeasurementSchema column) {
    return column.getMeasurementId();
  }

  static List<String> segments(IDeviceID device) {
    return List.of(((PlainDeviceID) device).toStringID());
  }

  /** Skips the rows in which every value is null. */
  static IChunkReader alignedReader(Chunk time, List<Chunk> values) throws IOException {
    return new AlignedChunkReader(time, values);
  }

  /** V3 has neither tables nor properties. */
  static void printMetadata(TsFileSequenceReader file) {}
}
