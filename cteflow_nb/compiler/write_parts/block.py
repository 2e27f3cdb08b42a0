"""How the block starts, tries, reports and fails."""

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

GATES = """\
IF current_setting('cteflow.failed') <> '' THEN
  RAISE '%', current_setting('cteflow.failed') USING ERRCODE = 'CF004';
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
