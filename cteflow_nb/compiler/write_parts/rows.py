"""The statements that change the target's rows."""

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
