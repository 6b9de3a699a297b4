import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.stream.Collectors;
import org.apache.iotdb.commons.path.MeasurementPath;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.db.storageengine.dataregion.modification.*;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate.*;
import org.apache.iotdb.db.storageengine.dataregion.modification.v1.Deletion;
import org.apache.iotdb.db.storageengine.dataregion.modification.v1.ModificationFileV1;
import org.apache.iotdb.db.utils.datastructure.PatternTreeMapFactory;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.StringArrayDeviceID;
import org.apache.tsfile.read.common.TimeRange;

/**
 * Has IoTDB's classes write the other files of this folder and say which records hit which series.
 * Run it here, with the jars of IoTDB 2.0.1-beta:
 *
 * <pre>java -Dfile.encoding=UTF-8 -cp "$IOTDB_HOME/lib/*" Oracle.java</pre>
 *
 * Record i deletes the time 2i alone, so a list of times names records. In tree.mods it has the
 * file offset 100i.
 */
public class Oracle {
  static final String[] PATTERNS = {
    "root.**", "root.*", "root.*.*", "root.a.*", "root.a.**", "root.a.b.s", "root.a.b.*", "root.a.b.**",
    "root.**.s", "root.**.**.s", "root.**.**.**.**", "root.**.b.**", "root.**.b.*", "root.*.**.b.s",
    "root.**.a.**.a.**", "root.a.b.s*", "root.a.b.*1", "root.a.b.*s*", "root.a.b.s**", "root.a.b.**1",
    "root.a.b.1*", "root.a*.*b.s", "root.*a*.s", "root.a.b.S", "root.`a`.`b`.`s`", "root.`a.b`.s",
    "root.a.b.`s.1`", "root.a.b.`*`", "root.a.b.`**`", "root.a.b.`s*`", "root.`*`.b.s",
    "root.`a``b`.`1,2,3`.`x``.y`", "root.a.b.`123`", "root.a.b.`1e3`", "root.a.b.`1x`", "root.温度.*.值",
    "root.温*.**", "root.a.b.`é 😀`",
  };
  static final String[] DEVICES = {
    "root", "root.a", "root.ab", "root.a.b", "root.`a`.`b`", "root.A.b", "root.ax.xb", "root.a.b.b",
    "root.a.x.a.b", "root.`a.b`", "root.`*`.b", "root.`a``b`.`1,2,3`", "root.温度.b",
  };
  static final String[] MEASUREMENTS = {
    "s", "S", "s1", "b", "`s`", "`s.1`", "`*`", "`**`", "`s*`", "`x``.y`", "`123`", "`1e3`", "`1x`", "值", "`é 😀`",
  };
  static final String[][] TABLE_DEVICES = {
    {"t"}, {"t", "x"}, {"t", "x", "y"}, {"t", "x", "y", "z"}, {"t", null, "y"}, {"t", "null", "y"},
    {"t", "", "y"}, {"t", "x.y"}, {"t", "y", "x"}, {"t", "*"}, {"t", "`x`"}, {"t", "X"}, {"t", "南😀"},
    {"u", "x", "y"}, {"tt", "x"},
  };

  public static void main(String[] args) throws Exception {
    for (String name : List.of("tree.mods", "tree.mods2", "table.mods2")) Files.deleteIfExists(Path.of(name));
    tree();
    table();
    nodes();
    System.exit(0);
  }

  /** tree.tsv: measurement, times, V3 device id, V4 segments. */
  static void tree() throws Exception {
    var index = PatternTreeMapFactory.getModsPatternTreeMap();
    try (var text = new ModificationFileV1("tree.mods"); var binary = new ModificationFile(new File("tree.mods2"), false)) {
      for (int i = 0; i < PATTERNS.length; i++) {
        var path = new MeasurementPath(PATTERNS[i]);
        var entry = new TreeDeletionEntry(path, 2 * i, 2 * i);
        text.write(new Deletion(path, 100 * i, 2 * i, 2 * i));
        binary.write(entry);
        index.append(entry.keyOfPatternTree(), entry);
      }
    }
    List<String> lines = new ArrayList<>();
    for (String device : DEVICES) {
      for (String measurement : MEASUREMENTS) {
        var hits = index.getOverlapped(new PartialPath(device + "." + measurement));
        lines.add(String.join("\t", measurement, times(hits), device, segments(new StringArrayDeviceID(device))));
      }
    }
    Files.write(Path.of("tree.tsv"), lines);
  }

  /** table.tsv: column (empty for the rows), times, segments. */
  static void table() throws Exception {
    List<IDPredicate> predicates = List.of(
        new NOP(), exact("t"), exact("t", "x"), exact("t", "x", null), exact("t", "x", "y"), exact("t", null, "y"),
        exact("t", "", "y"), exact("t", "x.y"), exact("u", "x", "y"), tag("x", 1), tag("y", 2), tag("z", 3),
        tag(null, 1), tag(null, 2), tag(null, 9), tag("null", 1), tag("", 1), tag("*", 1), tag("南😀", 1), tag("t", 0),
        new And(), new And(tag("y", 2), tag("x", 1)), new And(tag("x", 1), tag("y", 1)),
        new And(tag("x", 1), new And(new NOP(), tag(null, 3))), new And(exact("t", "x", "y"), tag("y", 2)),
        new And(exact("t", "x"), exact("t", "x", "y")));
    List<DeletionPredicate> targets = new ArrayList<>();
    for (IDPredicate predicate : predicates) {
      targets.add(new DeletionPredicate("t", predicate));
      targets.add(new DeletionPredicate("t", predicate, List.of("a", "c")));
    }
    targets.add(new DeletionPredicate("u", tag("x", 1), List.of("b")));
    targets.add(new DeletionPredicate("t", new NOP(), List.of("*", "`b`")));
    List<ModEntry> entries = new ArrayList<>();
    for (var target : targets) {
      entries.add(new TableDeletionEntry(target, new TimeRange(2 * entries.size(), 2 * entries.size())));
    }
    try (var binary = new ModificationFile(new File("table.mods2"), false)) {
      binary.write(entries);
    }
    List<String> lines = new ArrayList<>();
    for (String[] segments : TABLE_DEVICES) {
      IDeviceID device = new StringArrayDeviceID(segments);
      for (String column : List.of("", "a", "b", "c")) {
        var hits = entries.stream().filter(e -> column.isEmpty() ? e.affectsAll(device) : e.affects(device) && e.affects(column));
        lines.add(String.join("\t", column, times(hits.toList()), segments(device)));
      }
    }
    Files.write(Path.of("table.tsv"), lines);
  }

  /** nodes.tsv: a quoted node, and the node that IoTDB makes of it. */
  static void nodes() throws Exception {
    List<String> lines = new ArrayList<>();
    for (String name : ("a _ a_1 1a 0 00 007 089 10 1e3 1E3 0e3 00e38 e3 1e 1e3f 0e3D 1e3L 1e3e3 1L 1l 01L 0L 1f 1D 0f 00d 1ff L f "
        + "0x1F 0X1 0x 1_0 1.5 -1 NaN Infinity a-b a.b a``b 温度 ⺀ 鿿 ꀀ é root time").split(" ")) {
      lines.add("`" + name + "`\t" + new PartialPath("root.`" + name + "`").getNodes()[1]);
    }
    Files.write(Path.of("nodes.tsv"), lines);
  }

  static IDPredicate exact(String... segments) {
    return new FullExactMatch(new StringArrayDeviceID(segments));
  }

  static IDPredicate tag(String value, int index) {
    return new SegmentExactMatch(value, index);
  }

  static String times(List<ModEntry> hits) {
    return hits.stream().map(ModEntry::getStartTime).sorted().map(String::valueOf).collect(Collectors.joining(" "));
  }

  static String segments(IDeviceID device) {
    return Arrays.stream(device.getSegments()).map(s -> s == null ? "\\N" : s.toString()).collect(Collectors.joining("\t"));
  }
}
