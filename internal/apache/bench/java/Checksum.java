import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.TimeseriesMetadata;
import org.apache.tsfile.read.TsFileSequenceReader;

/**
 * Checksum all|renamed|merged FILE...: prints a number of points, and a checksum of them that does not
 * depend on their order or their files. "all" takes every point. "merged" takes the last value
 * for each series and time, and counts the others as overwritten. "renamed" is "all", with
 * root.north in place of root.plant.
 */
public final class Checksum {
  private long sum;
  private long points;
  private long overwritten;

  public static void main(String[] args) throws IOException {
    var checksum = new Checksum();
    List<String> paths = List.of(args).subList(1, args.length);
    switch (args[0]) {
      case "all" -> checksum.addAll(paths);
      case "renamed" -> checksum.addRenamed(paths);
      case "merged" -> checksum.addMerged(paths);
      default -> throw new IllegalArgumentException("no mode " + args[0]);
    }
    System.out.printf(
        "{\"sum\": %s, \"points\": %s, \"overwritten\": %s}%n",
        checksum.sum, checksum.points, checksum.overwritten);
  }

  private void addAll(List<String> paths) throws IOException {
    var decode = new Decode(series -> (time, value) -> add(series, time, value));
    for (String path : paths) {
      decode.file(path);
    }
  }

  private void addRenamed(List<String> paths) throws IOException {
    var decode =
        new Decode(
            series -> {
              String renamed = series.replace("root.plant.", "root.north.");
              return (time, value) -> add(renamed, time, value);
            });
    for (String path : paths) {
      decode.file(path);
    }
  }

  /** What one file holds of a device. */
  private record DeviceIndex(TsFileSequenceReader file, List<TimeseriesMetadata> series) {}

  /** Goes device by device, because all the points would not fit in memory. */
  private void addMerged(List<String> paths) throws IOException {
    Map<IDeviceID, List<DeviceIndex>> devices = new HashMap<>();
    for (String path : paths) {
      var file = new TsFileSequenceReader(path);
      for (var entry : file.getAllTimeseriesMetadata(true).entrySet()) {
        var index = new DeviceIndex(file, entry.getValue());
        devices.computeIfAbsent(entry.getKey(), device -> new ArrayList<>()).add(index);
      }
    }
    for (var entry : devices.entrySet()) {
      addMergedDevice(entry.getKey(), entry.getValue());
    }
  }

  private void addMergedDevice(IDeviceID device, List<DeviceIndex> indexes) throws IOException {
    Map<String, Points> bySeries = new HashMap<>();
    var decode = new Decode(series -> bySeries.computeIfAbsent(series, path -> new Points()));
    for (DeviceIndex index : indexes) {
      decode.device(index.file, device, index.series);
    }
    bySeries.forEach(this::addLastValues);
  }

  /** The points of a series in the order read. A map of boxed times would take minutes. */
  private static final class Points implements Decode.Series {
    final LongStream.Builder times = LongStream.builder();
    final LongStream.Builder values = LongStream.builder();

    @Override
    public void add(long time, long value) {
      times.add(time);
      values.add(value);
    }
  }

  /** Gives each distinct time a slot, and puts every value in its slot in the order read. */
  private void addLastValues(String series, Points read) {
    long[] times = read.times.build().toArray();
    long[] values = read.values.build().toArray();
    long[] distinct = sortedDistinct(times);
    long[] lastValues = new long[distinct.length];
    for (int i = 0; i < times.length; i++) {
      lastValues[Arrays.binarySearch(distinct, times[i])] = values[i];
    }
    for (int slot = 0; slot < distinct.length; slot++) {
      add(series, distinct[slot], lastValues[slot]);
    }
    overwritten += times.length - distinct.length;
  }

  private static long[] sortedDistinct(long[] times) {
    long[] sorted = LongStream.of(times).sorted().toArray();
    return IntStream.range(0, sorted.length)
        .filter(i -> i == 0 || sorted[i] != sorted[i - 1])
        .mapToLong(i -> sorted[i])
        .toArray();
  }

  private void add(String series, long time, long value) {
    points++;
    sum += mix(mix(mix(series.hashCode()) + time) + value);
  }

  /** SplitMix64's finalizer. Without it, values that swap places would leave the sum unchanged. */
  private static long mix(long x) {
    x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
    x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
    return x ^ x >>> 31;
  }
}
