"""A partitioned target, and the partitions that its new rows need."""

SAME_PARTITIONS = """\
IF existing IS NOT NULL
  AND pg_get_partkeydef(existing) IS DISTINCT FROM format('%s (%I)', part_method, part_column) THEN
  RAISE '% is %, which PostgreSQL cannot change. Write to a new table, or clear partition_by', target,
    coalesce('partitioned by ' || pg_get_partkeydef(existing), 'not partitioned') USING ERRCODE = 'CF003';
END IF;
"""

CREATE_PARTITIONED = """\
IF existing IS NULL THEN
  EXECUTE format('CREATE TABLE %s (LIKE %s) PARTITION BY %s (%I)', target, stage, part_method, part_column);
END IF;
SELECT coalesce(string_agg(coalesce(pg_get_partition_constraintdef(inhrelid), 'true'), ' OR '), 'false') INTO covered
FROM pg_inherits WHERE inhparent = CAST(target AS regclass);
"""

RANGES = """\
-- A range runs between two times on the flow's clocks. Where they show a time twice, the first counts.
listing := format($sql$, spans AS (
    SELECT date_trunc(%2$L, CAST(%1$I AS timestamp)) AS wall, min(%1$I) AS low, max(%1$I) AS high
    FROM new_rows GROUP BY 1)
  SELECT to_char(wall, %3$L) AS label, format('FROM (%%L) TO (%%L)', VARIADIC ARRAY(
      SELECT CASE WHEN pg_typeof(low) <> CAST('timestamptz' AS regtype) THEN CAST(edge AS text)
        WHEN CAST(instant - INTERVAL '1 hour' AS timestamp) = edge THEN CAST(instant - INTERVAL '1 hour' AS text)
        ELSE CAST(instant AS text) END
      FROM (VALUES (wall), (wall + CAST(%4$L AS interval))) AS edges (edge), CAST(edge AS timestamptz) AS instant
      ORDER BY edge)) AS bounds, count(*) OVER () AS total,
    CASE WHEN isfinite(wall) IS NOT TRUE THEN coalesce(CAST(wall AS text), 'NULL') END AS unfit
  FROM spans WHERE EXISTS (SELECT FROM (VALUES (low), (high)) AS ends (%1$I) WHERE (%5$s) IS NOT TRUE)
  ORDER BY wall$sql$,
  part_column, part_unit,
  CASE part_unit WHEN 'hour' THEN 'YYYYMMDD_HH24' WHEN 'year' THEN 'YYYY' WHEN 'day' THEN 'YYYYMMDD'
    WHEN 'week' THEN 'YYYYMMDD' ELSE 'YYYYMM' END,
  CASE part_unit WHEN 'quarter' THEN '3 months' ELSE '1 ' || part_unit END, covered);
"""

VALUES = """\
listing := format($sql$
  SELECT left(regexp_replace(lower(coalesce(CAST(%1$I AS text), 'null')), '[^a-z0-9]+', '_', 'g'), 20) AS label,
    format('IN (%%L)', %1$I) AS bounds, count(*) OVER () AS total, NULL AS unfit
  FROM (SELECT DISTINCT %1$I FROM new_rows OFFSET 0) AS found WHERE (%2$s) IS NOT TRUE ORDER BY 2$sql$,
  part_column, covered);
"""

PARTITIONS = """\
FOR item IN EXECUTE given || listing LOOP
  IF item.unfit IS NOT NULL THEN
    RAISE '% is % in some rows, which is in no range. Filter them out', part_column, item.unfit USING ERRCODE = 'CF003';
  ELSIF item.total > 2000 THEN
    RAISE 'the rows need % new partitions, and a write makes 2000 at most. Partition by something coarser', item.total
      USING ERRCODE = 'CF003';
  END IF;
  child := table_name;
  WHILE octet_length(child) > 36 LOOP child := left(child, -1); END LOOP;
  SELECT free INTO child
  FROM generate_series(1, 9999) AS n,
    format('%I.%I', schema_name, concat_ws('_', child, item.label, nullif(n, 1))) AS free
  WHERE to_regclass(free) IS NULL LIMIT 1;
  -- Unlike PARTITION OF, ATTACH keeps no reader waiting.
  EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED)',
    child, target);
  EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES %s', target, child, item.bounds);
  made := made + 1;
END LOOP;
"""
