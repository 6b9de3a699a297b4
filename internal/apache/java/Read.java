import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.tsfile.file.metadata.ChunkMetadata;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.TimeseriesMetadata;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.BatchData;
import org.apache.tsfile.read.common.Chunk;
import org.apache.tsfile.read.common.Path;
import org.apache.tsfile.read.reader.IChunkReader;
import org.apache.tsfile.read.reader.chunk.ChunkReader;
import org.apache.tsfile.utils.TsPrimitiveType;

/**
 * Prints the contents of each file named on standard input. It reaches every series as a query
 * does: through the bloom filter and a search of the index, with the default settings.
 */
public final class Read {
  private final TsFileSequenceReader file;

  private Read(TsFileSequenceReader file) {
    this.file = file;
  }

  public static void main(String[] args) {
    for (String path : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
      Records.print("file", path);
      try (var file = new TsFileSequenceReader(path)) {
        new Read(file).printContents();
      } catch (Exception | OutOfMemoryError e) {
        Records.print("error", Records.escape(e.toString()));
      }
    }
  }

  private void printContents() throws IOException {
    Release.printMetadata(file);
    for (var entry : file.getAllTimeseriesMetadata(false).entrySet()) {
      List<TimeseriesMetadata> series = entry.getValue();
      if (series.get(0).getMeasurementId().isEmpty()) {
        printAligned(entry.getKey(), series);
      } else {
        for (TimeseriesMetadata one : series) {
          printNonAligned(entry.getKey(), one);
        }
      }
    }
  }

  private List<Chunk> lookUp(IDeviceID device, TimeseriesMetadata listed) throws IOException {
    String name = listed.getMeasurementId();
    String path = new Path(device, name, false).getFullPath();
    if (!file.readBloomFilter().contains(path)) {
      throw new IOException(path + " is not in the bloom filter");
    }
    TimeseriesMetadata found = file.readTimeseriesMetadata(device, name, true);
    if (found == null) {
      throw new IOException(path + " is not found by a search of the index");
    }
    List<Chunk> chunks = new ArrayList<>();
    for (ChunkMetadata chunk : file.readChunkMetaDataList(found)) {
      // A query does not open a chunk that the index says is empty.
      chunks.add(chunk.getStatistics().getCount() == 0 ? null : file.readMemChunk(chunk));
    }
    return chunks;
  }

  private void printNonAligned(IDeviceID device, TimeseriesMetadata listed) throws IOException {
    var series = new Records.Series(device, listed.getMeasurementId(), listed.getTsDataType());
    for (Chunk chunk : lookUp(device, listed)) {
      IChunkReader pages = new ChunkReader(chunk);
      while (pages.hasNextSatisfiedPage()) {
        for (BatchData page = pages.nextPageData(); page.hasCurrent(); page.next()) {
          series.add(page.currentTime(), page.currentValue());
        }
      }
    }
    series.print();
  }

  /** The first of the listed series is the time column. */
  private void printAligned(IDeviceID device, List<TimeseriesMetadata> listed) throws IOException {
    List<Records.Series> series = new ArrayList<>();
    List<List<Chunk>> columns = new ArrayList<>();
    for (TimeseriesMetadata one : listed) {
      series.add(new Records.Series(device, one.getMeasurementId(), one.getTsDataType()));
      columns.add(lookUp(device, one));
    }
    // The library pairs chunks by their position in the index.
    if (columns.stream().map(List::size).distinct().count() > 1) {
      throw new IOException(device + " has columns with different numbers of chunks");
    }
    for (int position = 0; position < columns.get(0).size(); position++) {
      List<Chunk> chunks = new ArrayList<>();
      for (List<Chunk> column : columns) {
        chunks.add(column.get(position));
      }
      IChunkReader pages = Release.alignedReader(chunks.get(0), chunks.subList(1, chunks.size()));
      while (pages.hasNextSatisfiedPage()) {
        for (BatchData page = pages.nextPageData(); page.hasCurrent(); page.next()) {
          addRow(series, page.currentTime(), page.getVector());
        }
      }
    }
    series.forEach(Records.Series::print);
  }

  private static void addRow(List<Records.Series> series, long time, TsPrimitiveType[] values) {
    series.get(0).add(time, null);
    for (int column = 0; column < values.length; column++) {
      if (values[column] != null) {
        series.get(column + 1).add(time, values[column].getValue());
      }
    }
  }
}
