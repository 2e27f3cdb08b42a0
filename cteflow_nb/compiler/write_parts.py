"""The fixed passages of the PL/pgSQL block that writes a table. `write_postgres` declares their constants."""

FIELDS = {"CF001": "table_name", "CF002": "primary_key", "CF003": "partition_by", "CF004": None}
"""The parameter at fault, for each SQLSTATE that the block raises. The last is a Check's."""

OPENING = """\
IF current_setting('transaction_isolation') <> 'read committed' THEN
  RAISE 'a write must see the one before it, so it runs only under ISOLATION LEVEL READ COMMITTED';
END IF;
PERFORM set_config('TimeZone', {zone}, true), set_config('standard_conforming_strings', 'on', true),
  set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
  set_config('extra_float_digits', '1', true), set_config('bytea_output', 'hex', true),
  set_config('jit', 'off', true), set_config('cteflow.written', '[]', true), set_config('cteflow.failed', '', true);
-- Writers of one table take turns. Readers do not wait.
PERFORM pg_advisory_xact_lock(hashtext('cteflow table'), hashtext(wanted))
FROM unnest({tables}) AS wanted;
"""

VARIABLES = """\
has_temp CONSTANT boolean := has_database_privilege(current_database(), 'TEMP');
stage CONSTANT text := CASE WHEN has_temp THEN 'pg_temp.cteflow_rows'
  ELSE format('%I.cteflow_rows_%s', schema_name, pg_backend_pid()) END;
direct text := format('WITH new_rows AS NOT MATERIALIZED (%s) ', query);
given text := direct;
existing oid; kind "char"; staged boolean; careful boolean := false; item record; since timestamptz;
column_list text; casts text; fault text; hint text; listing text; covered text; child text; memory text;
inserted bigint := 0; updated bigint := 0; deleted bigint := 0; added text[] := '{}'; made integer := 0;
"""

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

SAME_PARTITIONS = """\
IF existing IS NOT NULL
  AND pg_get_partkeydef(existing) IS DISTINCT FROM format('%s (%I)', part_method, part_column) THEN
  RAISE '% is %, which PostgreSQL cannot change. Write to a new table, or clear partition_by', target,
    coalesce('partitioned by ' || pg_get_partkeydef(existing), 'not partitioned') USING ERRCODE = 'CF003';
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

SHAPE = """\
-- An empty table with the result's columns, to compare with the target's.
IF NOT has_temp AND NOT has_schema_privilege(schema_name, 'CREATE') THEN
  RAISE 'a write needs a scratch table. Grant % TEMP on the database, or CREATE on the schema', current_user;
END IF;
EXECUTE format('CREATE %s TABLE %s AS %s TABLE new_rows WITH NO DATA',
  CASE WHEN has_temp THEN 'TEMP' ELSE 'UNLOGGED' END, stage, given);
"""

_NEW_COLUMNS = """\
FROM pg_attribute ours WHERE attrelid = CAST(stage AS regclass) AND attnum > 0 AND existing IS NOT NULL
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = existing AND attname = ours.attname)"""

ADD_COLUMNS = f"""\
FOR item IN SELECT attname, format_type(atttypid, atttypmod) AS spelled
{_NEW_COLUMNS} ORDER BY attnum
LOOP
  EXECUTE format('ALTER TABLE %s ADD COLUMN %I %s', target, item.attname, item.spelled);
  added := added || CAST(item.attname AS text);
END LOOP;
fault := NULL;
"""

NO_NEW_COLUMNS = f"""\
SELECT 'The table lacks ' || string_agg(format('%I (%s)', attname, format_type(atttypid, atttypmod)), ', '
  ORDER BY attnum) || ': leave that out, or set add_columns' INTO fault
{_NEW_COLUMNS};
"""

COMPARE = """\
SELECT nullif(concat_ws('. ', fault,
    'The result lacks ' || string_agg(quote_ident(theirs.attname), ', ' ORDER BY theirs.attnum)
      FILTER (WHERE ours.attname IS NULL AND NOT theirs.atthasdef
        AND theirs.attidentity = '' AND b.typdefault IS NULL)
      || ': add that to the flow, or give it a default in the table',
    'The table always generates ' || string_agg(quote_ident(ours.attname), ', ' ORDER BY theirs.attnum)
      FILTER (WHERE theirs.attidentity = 'a' OR theirs.attgenerated <> '') || ': leave that out',
    string_agg(format('%I is %s in the result and %s in the table', ours.attname,
      format_type(a.oid, ours.atttypmod), format_type(b.oid, theirs.atttypmod)), ', ' ORDER BY theirs.attnum)
      FILTER (WHERE a.oid NOT IN (b.oid, b.typbasetype)
        AND (a.typcategory <> b.typcategory OR a.typcategory NOT IN ('N', 'S', 'D', 'A')
          OR ARRAY[a.typname, b.typname] && '{time,timetz}'))
      || ': cast it in the flow'), ''),
  string_agg(format('CAST(%1$I AS %2$s) AS %1$I', theirs.attname, format_type(b.oid, theirs.atttypmod)), ', ')
    FILTER (WHERE ours.attname IS NOT NULL),
  bool_or(CASE WHEN a.oid = b.oid THEN theirs.atttypmod NOT IN (-1, ours.atttypmod)
    ELSE theirs.atttypmod <> -1 OR (a.typname || ' ' || b.typname) !~
      '^(int2 int4|int[24] (int8|float8)|int[248] numeric|float4 float8|varchar text|text varchar)$' END)
    FILTER (WHERE ours.attname IS NOT NULL)
INTO fault, casts, staged
FROM pg_attribute theirs JOIN pg_type b ON b.oid = theirs.atttypid
LEFT JOIN pg_attribute ours ON ours.attrelid = CAST(stage AS regclass) AND ours.attname = theirs.attname
LEFT JOIN pg_type a ON a.oid = ours.atttypid
WHERE theirs.attrelid = existing AND theirs.attnum > 0 AND NOT theirs.attisdropped;
IF fault IS NOT NULL THEN
  RAISE 'the columns differ from those of %. %', target, fault USING ERRCODE = 'CF001';
END IF;
SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO column_list
FROM pg_attribute WHERE attrelid = CAST(stage AS regclass) AND attnum > 0;
"""

STAGED = """\
-- Rows go straight to the table, unless they must be looked at first, or the query calls a function that could write.
staged := staged IS TRUE
  OR EXISTS (SELECT FROM pg_proc WHERE proname = ANY (CAST(calls AS name[])) AND provolatile = 'v');
"""

STAGED_ALWAYS = """\
staged := true;  -- the rows are read twice, first for their partitions
"""

STAGED_TO_MERGE = """\
staged := staged OR existing IS NOT NULL;
-- Texts that differ in the result may be one key in the table, as in a citext column.
careful := EXISTS (SELECT FROM pg_attribute ours JOIN pg_attribute theirs USING (attname)
  WHERE ours.attrelid = CAST(stage AS regclass) AND theirs.attrelid = existing AND attname = ANY (key_columns)
    AND theirs.attcollation <> 0 AND (ours.atttypid, ours.attcollation) <> (theirs.atttypid, theirs.attcollation));
"""

CAREFUL_WITHOUT_KEY = """\
-- The keys need no test of ours if the table has a constraint that refuses bad ones.
careful := existing IS NOT NULL AND NOT EXISTS (
  SELECT FROM pg_index WHERE indrelid = existing AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
    AND indnatts = cardinality(key_columns) AND indnatts = indnkeyatts AND CAST(indkey AS smallint[]) @> ARRAY(
      SELECT CAST(CASE WHEN attnotnull THEN attnum END AS smallint) FROM pg_attribute
      WHERE attrelid = existing AND attname = ANY (key_columns)));
"""

ATTEMPT = """\
LOOP
  BEGIN
    IF staged OR careful THEN
{stage}    END IF;
{test}
{write}    EXIT;
  EXCEPTION WHEN unique_violation OR not_null_violation OR check_violation THEN
    IF careful THEN RAISE; END IF;
    -- Once more, to find the keys at fault, or the partition of a row that came in between two readings.
    careful := true; given := direct; made := 0;
  END;
END LOOP;
"""

STAGE = """\
BEGIN  -- read-only mode ends with this block
  PERFORM set_config('transaction_read_only', 'on', true) WHERE has_temp;
  EXECUTE given || format('INSERT INTO %s TABLE new_rows', stage);
EXCEPTION WHEN read_only_sql_transaction THEN
  RAISE 'the flow''s own SQL may only read: %', SQLERRM;
END;
FOR item IN
  SELECT attname, format_type(ours.atttypid, NULL) AS own, format_type(theirs.atttypid, theirs.atttypmod) AS other
  FROM pg_attribute ours JOIN pg_attribute theirs USING (attname)
  WHERE ours.attrelid = CAST(stage AS regclass) AND theirs.attrelid = existing AND ours.attnum > 0
    AND (ours.atttypid <> theirs.atttypid OR theirs.atttypmod NOT IN (-1, ours.atttypmod))
LOOP
  BEGIN
    EXECUTE format('SELECT string_agg(left(CAST(v AS text), 80), '', '') FROM (SELECT %1$I FROM %2$s
      WHERE CAST(CAST(%1$I AS %3$s) AS %4$s) <> %1$I LIMIT 5) AS samples (v)', item.attname, stage, item.other,
      CASE item.own WHEN 'character' THEN 'bpchar' WHEN 'bit' THEN 'varbit' ELSE item.own END) INTO fault;
  EXCEPTION WHEN data_exception THEN
    fault := SQLERRM;
  END;
  IF fault IS NOT NULL THEN
    RAISE '% is % in %, which cannot hold these values exactly: %. Round or cast them in the flow, or widen the column',
      quote_ident(item.attname), item.other, target, fault USING ERRCODE = 'CF001';
  END IF;
END LOOP;
given := format('WITH new_rows AS NOT MATERIALIZED (SELECT %s FROM %s) ', coalesce(casts, '*'), stage);
"""

TEST_KEYS = """\
EXECUTE format('ANALYZE %s (%s)', stage, key_list);
EXECUTE given || format('SELECT string_agg(''('' || k || '')'', '', '') FROM (
  SELECT DISTINCT %s FROM new_rows WHERE num_nulls(%s) > 0 ORDER BY 1 LIMIT 5) AS samples (k)', key_shown, key_list)
  INTO fault;
IF fault IS NOT NULL THEN
  RAISE 'the key (%) is NULL in some rows: %. Filter them out, or choose another key', key_list, fault
    USING ERRCODE = 'CF002';
END IF;
EXECUTE given || format('SELECT string_agg(format(''(%%s) %%s times'', k, n), '', '') FROM (
  SELECT %s, count(*) FROM new_rows GROUP BY %s HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 5) AS samples (k, n)',
  key_shown, key_list) INTO fault;
IF fault IS NOT NULL THEN
  RAISE 'the key (%) is repeated in the result: %. De-duplicate the rows, or add a column to the key', key_list, fault
    USING ERRCODE = 'CF002';
END IF;
"""

KEY_STAGE = """\
-- The quickest test of the keys. If it fails, the next turn of the loop finds the samples.
-- Were the index kept, the planner would read the rows through it, which is slower than a hash join.
child := format('cteflow_key_%s', pg_backend_pid());
EXECUTE format('ALTER TABLE %1$s ADD CONSTRAINT %3$I PRIMARY KEY (%2$s); ALTER TABLE %1$s DROP CONSTRAINT %3$I;
  ANALYZE %1$s (%2$s)', stage, key_list, child);
"""

TEST_NEW_KEYS = """\
IF existing IS NOT NULL THEN
  EXECUTE given || format('SELECT string_agg(''('' || k || '')'', '', '') FROM (SELECT %s FROM new_rows
    WHERE EXISTS (SELECT FROM %s AS kept WHERE %s AND NOT %s) ORDER BY 1 LIMIT 5) AS samples (k)',
    key_shown, target, same_key, replaced) INTO fault;
  IF fault IS NOT NULL THEN
    RAISE '% already has these values of the key (%): %. Use upsert, or append with skip_existing',
      target, key_list, fault USING ERRCODE = 'CF002';
  END IF;
END IF;
"""

CREATE_OR = """\
IF existing IS NULL THEN
  EXECUTE format('CREATE TABLE %s AS %s TABLE new_rows', target, given);
  GET DIAGNOSTICS inserted = ROW_COUNT;
ELSE
{change}END IF;
"""

INSERT = """\
EXECUTE given || format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM new_rows', target, column_list);
GET DIAGNOSTICS inserted = ROW_COUNT;
"""

INSERT_NEW = """\
EXECUTE given || format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM new_rows
  WHERE NOT EXISTS (SELECT FROM %1$s AS kept WHERE %3$s)', target, column_list, same_key);
GET DIAGNOSTICS inserted = ROW_COUNT;
"""

UPDATE = """\
-- A row that is the same, byte for byte, is left alone.
SELECT 'SET ' || string_agg(format('%1$I = new_rows.%1$I', attname), ', ') || ' FROM new_rows WHERE ' || same_key
  || format(' AND record_image_ne(ROW(%s), ROW(%s))',
    string_agg(format('kept.%I', attname), ', '), string_agg(format('new_rows.%I', attname), ', '))
INTO listing FROM pg_attribute WHERE attrelid = CAST(stage AS regclass) AND attnum > 0
  AND attname <> ALL (key_columns);
IF listing IS NOT NULL THEN
  EXECUTE given || format('UPDATE %s AS kept %s', target, listing);
  GET DIAGNOSTICS updated = ROW_COUNT;
END IF;
"""

ROOMY = """\
-- Joins that spill to disk change the rows in a scattered order. The flow's own query has run by now.
memory := current_setting('work_mem');
PERFORM set_config('work_mem', '64MB', true) WHERE pg_size_bytes(memory) < pg_size_bytes('64MB');
{change}PERFORM set_config('work_mem', memory, true);
"""

REPLACE = """\
-- In one statement, the query still sees the old rows. So do readers, whom TRUNCATE could show an empty table.
EXECUTE given || format(', gone AS (DELETE FROM %1$s WHERE %3$s RETURNING 1),
  put AS (INSERT INTO %1$s (%2$s) SELECT %2$s FROM new_rows WHERE (SELECT count(*) FROM gone) >= 0 RETURNING 1)
  SELECT (SELECT count(*) FROM gone), (SELECT count(*) FROM put)', target, column_list, replaced)
  INTO deleted, inserted;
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

GATES = """\
IF current_setting('cteflow.failed') <> '' THEN
  RAISE '%', current_setting('cteflow.failed') USING ERRCODE = 'CF004';
END IF;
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

DEFERRED = """\
SET CONSTRAINTS ALL IMMEDIATE;
"""

REPORT = """\
EXECUTE format('DROP TABLE %s', stage);
PERFORM set_config('cteflow.written', CAST(CAST(current_setting('cteflow.written') AS jsonb) || jsonb_build_object(
  'node', node_id, 'table', target, 'mode', write_mode, 'rows', inserted + updated, 'inserted', inserted,
  'updated', updated, 'deleted', deleted, 'created', existing IS NULL, 'added_columns', added, 'partitions', made,
  'start', CASE WHEN isfinite(since) THEN since END) AS text), true);
"""

HANDLER = """\
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS fault = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, listing = CONSTRAINT_NAME;
  hint := CASE WHEN kind = 'p' AND SQLSTATE = '23514' AND listing = '' THEN 'Set partition_by to have it made'
    WHEN kind = 'p' AND SQLSTATE = '42P17' THEN 'Keep to the unit and the time zone of the table''s partitions'
    ELSE hint END;
  RAISE '%', CASE SQLSTATE WHEN 'CF004' THEN SQLERRM
    ELSE concat_ws('. ', node_title || ': ' || SQLERRM, nullif(rtrim(fault, '.'), ''), nullif(rtrim(hint, '.'), '')) END
    USING ERRCODE = SQLSTATE, DETAIL = 'Nothing was written.';
"""
