import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.utils.Binary;

/** Prints the contents of files as the lines that contents_test.go describes. */
final class Records {
  static void print(String... fields) {
    System.out.print(String.join("\t", fields) + "\n");
  }

  static String escape(String name) {
    return name.replace("\\", "\\\\")
        .replace("\t", "\\t")
        .replace("\n", "\\n")
        .replace("\r", "\\r");
  }

  private static String deviceName(IDeviceID device) {
    List<String> segments = Release.segments(device);
    boolean tree = (segments.get(0) + ".").startsWith("root.");
    return segments.stream()
        .map(s -> s == null ? "\\N" : tree ? escape(s) : escape(s).replace(".", "\\."))
        .collect(Collectors.joining("."));
  }

  /** Collects points of one series. The rows of an aligned device are points with a null value. */
  static final class Series {
    private final String key;
    private final StringBuilder points = new StringBuilder();

    Series(IDeviceID device, String measurement, TSDataType type) {
      key = String.join("\t", deviceName(device), escape(measurement), type.name());
    }

    void add(long time, Object value) {
      points.append(time).append(':').append(HexFormat.of().formatHex(bytes(value))).append(' ');
    }

    void print() {
      Records.print("series", key, points.toString());
    }
  }

  private static byte[] bytes(Object value) {
    if (value == null) {
      return new byte[0];
    } else if (value instanceof Boolean x) {
      return new byte[] {(byte) (x ? 1 : 0)};
    } else if (value instanceof Integer x) {
      return ByteBuffer.allocate(4).putInt(x).array();
    } else if (value instanceof Long x) {
      return ByteBuffer.allocate(8).putLong(x).array();
    } else if (value instanceof Float x) {
      return bytes(Float.floatToRawIntBits(x));
    } else if (value instanceof Double x) {
      return bytes(Double.doubleToRawLongBits(x));
    }
    byte[] text = ((Binary) value).getValues();
    return ByteBuffer.allocate(4 + text.length).putInt(text.length).put(text).array();
  }
}
