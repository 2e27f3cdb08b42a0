"""The target: finding it, refusing one that cannot be written safely, and giving a new one its key and index."""

FIND = """\
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema_name) THEN
  PERFORM pg_advisory_xact_lock(hashtext('cteflow schema'), hashtext(schema_name));
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema_name) THEN
    EXECUTE format('CREATE SCHEMA %I', schema_name);
  END IF;
END IF;
SELECT c.oid, relkind INTO existing, kind
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = schema_name AND relname = table_name;
IF kind NOT IN ('r', 'p') THEN
  RAISE '% is %, and only a table can be written. Choose another name', target,
    CASE kind WHEN 'v' THEN 'a view' WHEN 'm' THEN 'a materialized view' WHEN 'f' THEN 'a foreign table'
    ELSE 'an index, a sequence or a type' END USING ERRCODE = 'CF001';
END IF;
"""

NO_CASCADE = """\
-- The table's keys to itself count too: they act after the new rows are in, and on those.
SELECT string_agg(DISTINCT CAST(CAST(conrelid AS regclass) AS text), ', ') INTO fault
FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd')
  AND (confrelid = existing OR conparentid = 0 AND confrelid IN (SELECT relid FROM pg_partition_tree(existing)));
IF fault IS NOT NULL THEN
  RAISE 'to replace the rows of % would delete or change rows of %, through a foreign key. Use upsert', target, fault
    USING ERRCODE = 'CF001';
END IF;
"""

ALL_ROWS_SEEN = """\
IF {when} AND row_security_active(existing) THEN
  RAISE 'row-level security could hide rows of % that this write must see. Write as a role that it exempts, %', target,
    'or append with no skip_existing and no key but the table''s own' USING ERRCODE = 'CF001';
END IF;
"""

FIND_START = """\
SELECT format_type(atttypid, NULL) INTO listing FROM pg_attribute
WHERE attrelid = existing AND attname = time_column
  AND atttypid = ANY (CAST('{date,timestamp,timestamptz}' AS regtype[]));
IF FOUND THEN
  -- One row from a clock that is years ahead would stop every later write from adding anything.
  EXECUTE format('WITH newest AS (SELECT CAST(coalesce((SELECT max(%1$I) FROM %2$s WHERE %1$I <= now()),
      (SELECT max(%1$I) FROM %2$s WHERE %1$I < ''infinity'')) AS timestamptz) AS latest)
    SELECT CAST(%3$s AS %4$s) FROM newest', time_column, target, start_sql, listing) INTO since;
ELSIF existing IS NOT NULL THEN
  RAISE '% has no date or timestamp column % to go on from', target, time_column USING ERRCODE = 'CF001';
END IF;
-- As a setting, the start would be parsed again for each row.
listing := format('CAST(%L AS timestamptz)', coalesce(since, '-infinity'));
direct := replace(direct, start_mark, listing); given := direct; replaced := replace(replaced, start_mark, listing);
"""

ADD_KEY = """\
IF existing IS NULL THEN
  EXECUTE format('ALTER TABLE %s ADD PRIMARY KEY (%s)', target, key_list);
END IF;
"""

ADD_INDEX = """\
IF existing IS NULL AND time_column IS DISTINCT FROM key_columns[1]
  AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = CAST(stage AS regclass) AND attname = time_column) THEN
  EXECUTE format('CREATE INDEX ON %s (%I)', target, time_column);
END IF;
"""
