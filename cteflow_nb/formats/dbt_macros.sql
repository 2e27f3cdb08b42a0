{# The schema as the flow names it, with no prefix. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
  {{ custom_schema_name or target.schema }}
{%- endmacro %}


{# The flow's time zone, and the settings on which the text of a value depends, for one transaction. #}
{% macro cteflow_settings() -%}
  SELECT set_config('TimeZone', <timezone>, true), set_config('standard_conforming_strings', 'on', true),
    set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
    set_config('extra_float_digits', '1', true), set_config('bytea_output', 'hex', true),
    set_config('jit', 'off', true)
{%- endmacro %}


{# Tests have no hooks, and need those settings too. #}
{% macro postgres__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
  {{ cteflow_settings() }};
  {{ dbt.default__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) }}
{%- endmacro %}


{% macro cteflow_literal(text) -%}
  '{{ text | string | replace("'", "''") }}'
{%- endmacro %}


{# With a primary key, a repeated or NULL key undoes the model's run. #}
{% macro cteflow_key(columns) -%}
  {% set keys = 'SELECT 1 FROM pg_index WHERE indisprimary AND indrelid = to_regclass(' ~ cteflow_literal(this) ~ ')' %}
  {% if execute and not run_query(keys).rows %}
    ALTER TABLE {{ this }} ADD PRIMARY KEY ({{ columns }})
  {% endif %}
{%- endmacro %}


{# Leaves the first moment that is replaced in the setting cteflow.start. `start` is SQL that reads `latest`.
   Where the rows are `grouped` into buckets of unknown width, it goes back to a time that the table has. #}
{% macro cteflow_start(time, start, grouped=false) -%}
  {% if is_incremental() %}
    {% set type = run_query('SELECT CAST(pg_typeof(max(' ~ time ~ ')) AS text) FROM ' ~ this ~ ' WHERE false')[0][0] %}
    WITH newest AS (
      -- One row from a clock that is years ahead would stop every later run from adding anything.
      SELECT CAST(coalesce(
        (SELECT max({{ time }}) FROM {{ this }} WHERE {{ time }} <= now()),
        (SELECT max({{ time }}) FROM {{ this }} WHERE {{ time }} < 'infinity')
      ) AS timestamptz) AS latest
    ), edge AS (
      SELECT coalesce(
        {% if grouped %}(SELECT max({{ time }}) FROM {{ this }} WHERE {{ time }} <= (SELECT {{ start }} FROM newest)),{% endif %}
        {{ start }}, '-infinity') AS since
      FROM newest
    )
    SELECT set_config('cteflow.start', CAST(CAST(CAST(since AS {{ type }}) AS timestamptz) AS text), true) FROM edge
  {% else %}
    SELECT set_config('cteflow.start', '-infinity', true)
  {% endif %}
{%- endmacro %}


{# Unlike delete+insert, this also removes the rows that the result no longer has. #}
{% macro get_incremental_cteflow_replace_sql(arg_dict) -%}
  DELETE FROM {{ arg_dict['target_relation'] }} WHERE {{ arg_dict['incremental_predicates'] | join(' AND ') }};
  {{ get_incremental_append_sql(arg_dict) }}
{%- endmacro %}


{# dbt's own escapes no quote in a table's name, and spells the type of every array as ARRAY.
   Older releases of dbt-adapters do not double a quote in a column's name either. #}
{% macro postgres__get_columns_in_relation(relation) -%}
  {% set name = 'attname' if adapter.quote('"') | length == 4 else "replace(attname, chr(34), repeat(chr(34), 2))" %}
  {% call statement('get_columns_in_relation', fetch_result=True) %}
    SELECT {{ name }} AS name, format_type(atttypid, atttypmod) AS type
    FROM pg_attribute
    WHERE attrelid = to_regclass({{ cteflow_literal(relation) }}) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
  {% endcall %}
  {{ return(sql_convert_columns_in_relation(load_result('get_columns_in_relation').table)) }}
{%- endmacro %}
