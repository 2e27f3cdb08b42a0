import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.connector.write.*;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Tables in the driver's memory. Spark plans MERGE for them as for Iceberg's, unless their name starts with plain. */
public class MemoryCatalog implements TableCatalog, SupportsNamespaces {
  private final Map<Identifier, Table> tables = new ConcurrentHashMap<>();
  private final Set<String> schemas = ConcurrentHashMap.newKeySet();

  public void initialize(String name, CaseInsensitiveStringMap options) {}
  public String name() { return "memory"; }
  public String[][] listNamespaces() { return schemas.stream().map(name -> new String[] {name}).toArray(String[][]::new); }
  public String[][] listNamespaces(String[] parent) { return parent.length == 0 ? listNamespaces() : new String[0][]; }
  public void createNamespace(String[] schema, Map<String, String> properties) { schemas.add(schema[0]); }
  public void alterNamespace(String[] schema, NamespaceChange... changes) {}
  public boolean dropNamespace(String[] schema, boolean cascade) { return schemas.remove(schema[0]); }
  public Table alterTable(Identifier name, TableChange... changes) { throw new UnsupportedOperationException(); }
  public void renameTable(Identifier from, Identifier to) { throw new UnsupportedOperationException(); }
  public boolean dropTable(Identifier name) { return tables.remove(name) != null; }

  public Map<String, String> loadNamespaceMetadata(String[] schema) throws NoSuchNamespaceException {
    if (schema.length > 0 && !schemas.contains(schema[0])) throw new NoSuchNamespaceException(schema);
    return Map.of();
  }

  public Identifier[] listTables(String[] schema) {
    return tables.keySet().stream().filter(name -> Arrays.equals(name.namespace(), schema)).toArray(Identifier[]::new);
  }

  public Table loadTable(Identifier name) throws NoSuchTableException {
    if (!tables.containsKey(name)) throw new NoSuchTableException(name);
    return tables.get(name);
  }

  public Table createTable(Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    tables.put(name, name.name().startsWith("plain") ? new Plain(schema) : new Merging(schema));
    return tables.get(name);
  }

  record Written(ArrayList<InternalRow> rows) implements WriterCommitMessage, DataWriter<InternalRow> {
    public void write(InternalRow row) { rows.add(row.copy()); }
    public WriterCommitMessage commit() { return this; }
    public void abort() {}
    public void close() {}
  }

  static class Plain implements SupportsRead, SupportsWrite {
    final StructType schema;
    List<InternalRow> kept = List.of();

    Plain(StructType schema) { this.schema = schema; }
    public String name() { return "memory"; }
    public StructType schema() { return schema; }
    public Set<TableCapability> capabilities() { return Set.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE); }
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) { return writer(false); }

    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return () -> new LocalScan() {
        public StructType readSchema() { return schema; }
        public InternalRow[] rows() { return kept.toArray(InternalRow[]::new); }
      };
    }

    static DataWriterFactory factory() { return (partition, task) -> new Written(new ArrayList<>()); }

    WriteBuilder writer(boolean replaces) {
      BatchWrite batch = new BatchWrite() {
        public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) { return factory(); }
        public void abort(WriterCommitMessage[] messages) {}

        public void commit(WriterCommitMessage[] messages) {
          List<InternalRow> rows = new ArrayList<>(replaces ? List.of() : kept);
          for (WriterCommitMessage message : messages) rows.addAll(((Written) message).rows());
          kept = rows;
        }
      };
      return new WriteBuilder() {
        public Write build() { return new Write() { public BatchWrite toBatch() { return batch; } }; }
      };
    }
  }

  static class Merging extends Plain implements SupportsRowLevelOperations {
    Merging(StructType schema) { super(schema); }

    public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo info) {
      return () -> new RowLevelOperation() {
        public Command command() { return info.command(); }
        public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) { return Merging.this.newScanBuilder(options); }
        public WriteBuilder newWriteBuilder(LogicalWriteInfo ignored) { return writer(true); }
      };
    }
  }
}
