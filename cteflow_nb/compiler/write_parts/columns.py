"""The result's columns against the target's."""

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
