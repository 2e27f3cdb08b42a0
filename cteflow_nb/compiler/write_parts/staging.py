"""When rows are kept in a scratch table first, and the tests of their values and keys there."""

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
