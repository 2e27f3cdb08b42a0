--- no CTE | result
SELECT id, amount * 2 AS twice FROM orders ORDER BY amount DESC NULLS LAST, id
--- no FROM | result
SELECT 1 + 1, 'a', NULL AS nothing;
--- VALUES alone | result
VALUES (2, 'b'), (1, 'a') ORDER BY 1
--- TABLE alone | result
TABLE people ORDER BY id DESC LIMIT 2
--- a chain | big named result
WITH big AS (SELECT * FROM orders WHERE amount > 10),
     named AS (SELECT p.name, b.amount FROM big b JOIN people p ON p.id = b.person)
SELECT name, sum(amount) AS total FROM named GROUP BY name ORDER BY total DESC, name;;
--- a diamond | base low high result
WITH base AS (SELECT id, amount FROM orders), low AS (SELECT * FROM base WHERE amount < 20),
high AS (SELECT * FROM base WHERE amount >= 20 AND id BETWEEN 1 AND 9)
SELECT low.id, high.id AS other FROM low, high ORDER BY 2 DESC, 1
--- the order of the last CTE | sorted
WITH sorted AS (SELECT id FROM orders ORDER BY amount DESC NULLS LAST, id) SELECT * FROM sorted
--- the result is not the last CTE | one two
WITH one AS (SELECT 1 AS n), two AS (SELECT n + 1 AS n FROM one) TABLE one
--- an unused CTE that would fail | boom result
WITH boom AS (SELECT 1 / (id - id) AS n FROM orders) SELECT count(*) AS n FROM people
--- recursive | t result
WITH RECURSIVE t(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT sum(n) AS total FROM t
--- recursive without end, on PostgreSQL | t result
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t LIMIT 4
--- recursive over another CTE | staff tree result
WITH RECURSIVE staff AS (SELECT * FROM people), tree AS (
  SELECT id, 0 AS depth FROM staff WHERE boss IS NULL
  UNION SELECT staff.id, depth + 1 FROM staff JOIN tree ON staff.boss = tree.id
) SELECT * FROM tree ORDER BY depth, id
--- a forward reference | early late result
WITH RECURSIVE early AS (SELECT n * 2 AS n FROM late), late AS (SELECT 21 AS n) SELECT n FROM early
--- a forward reference that hides a table | early orders result
WITH RECURSIVE early AS (SELECT count(*) AS n FROM orders), orders AS (SELECT 1 AS id) SELECT n FROM early
--- SEARCH, on PostgreSQL | tree result
WITH RECURSIVE tree(id, boss) AS (SELECT id, boss FROM people WHERE boss IS NULL
  UNION ALL SELECT p.id, p.boss FROM people p, tree WHERE p.boss = tree.id) SEARCH DEPTH FIRST BY boss, id SET place
SELECT id FROM tree ORDER BY place
--- SEARCH and CYCLE, on PostgreSQL | ring after result
WITH RECURSIVE ring(a, b) AS (SELECT 0, 0 UNION ALL SELECT (a + 1) % 3, 0 FROM ring)
  SEARCH BREADTH FIRST BY a SET step CYCLE a, b SET seen TO 'y' DEFAULT 'n' USING trail,
after AS (SELECT a, seen, cardinality(trail) AS length FROM ring) SELECT * FROM after ORDER BY length
--- a CTE named recursive, on PostgreSQL | recursive result
WITH recursive(n) AS (SELECT 7) SELECT n FROM recursive
--- nested WITH | outer_one result
WITH outer_one AS (WITH inner_one AS (SELECT id FROM orders) SELECT max(id) AS id FROM inner_one) SELECT id FROM outer_one
--- a nested CTE that hides an outer one | x y result
WITH x AS (SELECT 1 AS n), y AS (WITH x AS (SELECT n + 10 AS n FROM x) SELECT n FROM x) SELECT x.n, y.n AS m FROM x, y
--- a nested CTE with the name that a node gets | x result
WITH x AS (SELECT 1 AS n) SELECT * FROM (WITH a_x AS (SELECT 5 AS m) SELECT n, m FROM x, a_x) AS q
--- a column list | x result
WITH x (b, a) AS (SELECT id AS a, person AS b, amount FROM orders) SELECT a, b, amount FROM x ORDER BY b
--- MATERIALIZED guards a cast | numbers result
WITH numbers AS MATERIALIZED (SELECT note FROM orders WHERE note SIMILAR TO '[0-9]+') SELECT note FROM numbers WHERE note::int > 5
--- NOT MATERIALIZED | x result
WITH x AS NOT MATERIALIZED (SELECT id FROM orders) SELECT a.id FROM x a JOIN x b ON a.id = b.id + 1 ORDER BY 1
--- random is read once | r result
WITH r AS (SELECT id, random() AS v FROM orders) SELECT count(*) AS n FROM r a JOIN r b USING (id, v)
--- set operations | a b result
WITH a AS (SELECT id FROM orders), b AS (SELECT id FROM people) SELECT id FROM a EXCEPT TABLE b UNION ALL SELECT 0 ORDER BY id DESC
--- branches in brackets | a result
WITH a AS (SELECT id FROM orders) (SELECT id FROM a ORDER BY id LIMIT 1) UNION (SELECT id FROM a ORDER BY id DESC LIMIT 1) ORDER BY 1
--- all in brackets | a result
((WITH a AS ((SELECT id FROM orders)) SELECT id FROM a ORDER BY id DESC));
--- WITH inside the first branch | result
(WITH people AS (SELECT 9 AS id) SELECT id FROM people) UNION ALL SELECT id FROM people ORDER BY 1
--- VALUES and TABLE as bodies | v p result
WITH v AS (VALUES (1, 'x'), (3, 'y')), p AS (TABLE people) SELECT column2, name FROM v JOIN p ON id = column1 ORDER BY 1
--- VALUES as the main query | v result
WITH v AS (SELECT 4 AS n) VALUES ((SELECT n FROM v)), (5)
--- quoted names | My,Orders a"b select result
WITH "My,Orders" AS (SELECT id AS "Id" FROM orders), "a""b" AS (SELECT "My,Orders"."Id" FROM "My,Orders"), "select" AS (TABLE "a""b")
SELECT "select"."Id" FROM "select" ORDER BY 1
--- names that differ in case | Foo foo FOO result
WITH "Foo" AS (SELECT 1 AS n), Foo AS (SELECT n + 10 AS n FROM "Foo"), "FOO" AS (SELECT 100 AS n)
SELECT (SELECT n FROM "Foo") AS a, (SELECT n FROM fOO) AS b, (SELECT n FROM "FOO") AS c
--- names that are one when sanitised | a-b a_b a.b result
WITH "a-b" AS (SELECT 1 AS n), a_b AS (SELECT 2 AS n), "a.b" AS (SELECT 3 AS n) SELECT "a-b".n AS x, a_b.n AS y, "a.b".n AS z FROM "a-b", a_b, "a.b"
--- names outside ASCII | é É _ result
WITH é AS (SELECT 1 AS n), "É" AS (SELECT 2 AS n), _ AS (SELECT 3 AS n) SELECT (SELECT n FROM é) AS x, (SELECT n FROM "É") AS y, (SELECT n FROM _) AS z
--- names that start with a_ | x a_x a_a_x result
WITH x AS (SELECT 1 AS n), a_x AS (SELECT n + 10 AS n FROM x), a_a_x AS (SELECT x.n + a_x.n AS n FROM x, a_x)
SELECT x.n AS p, a_x.n AS q, a_a_x.n AS r FROM x, a_x, a_a_x
--- a table with the name that a node would get | thing_2 result
WITH thing AS (SELECT 1 AS id) SELECT thing.id, a_thing.id AS other FROM thing, a_thing
--- a CTE that reads the table of its name | orders result
WITH orders AS (SELECT * FROM orders WHERE amount > 10) SELECT orders.id FROM orders ORDER BY 1
--- a table read before a CTE takes its name | before orders result
WITH before AS (SELECT count(*) AS n FROM orders), orders AS (SELECT n, 1 AS id FROM before) SELECT n, id, (SELECT count(*) FROM public.orders) AS every FROM orders
--- a CTE and a table that differ in case, on PostgreSQL | orders_2 middle result
WITH "Orders" AS (SELECT 1 AS id), middle AS (SELECT "Orders".id FROM "Orders") SELECT count(*) AS n FROM middle, orders
--- a CTE named result | result result_2
WITH result AS (SELECT 1 AS n) SELECT n + 1 AS n FROM result
--- a name longer than PostgreSQL keeps, on PostgreSQL | xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxa result
WITH xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxa AS (SELECT 1 AS n) SELECT n FROM xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxb
--- columns with no name | x result
WITH x AS (SELECT 1, 2, count(*) FROM orders) SELECT *, 3 FROM x
--- repeated names | both_sides result
WITH both_sides AS (SELECT * FROM orders JOIN people ON people.id = person) SELECT * FROM a_thing, both_sides ORDER BY 2
--- a column with its CTE's name | total result
WITH total AS (SELECT sum(amount) AS total FROM orders) SELECT total, total.total AS again FROM total WHERE total > 0
--- whole rows, on PostgreSQL | p result
WITH p AS (SELECT id, name FROM people) SELECT p::text, row_to_json(p)::text AS j, (p.*)::text AS s FROM p ORDER BY id
--- a whole row names its column, on PostgreSQL | p result
WITH p AS (SELECT id FROM people) SELECT p.*::text FROM p ORDER BY id
--- subqueries everywhere | a b c result
WITH a AS (SELECT 1 AS n), b AS (SELECT 2 AS n), c AS (SELECT 3 AS n)
SELECT id FROM orders WHERE id > (SELECT n FROM a) AND EXISTS (SELECT 1 FROM b WHERE b.n <= orders.id) ORDER BY id LIMIT (SELECT n FROM c)
--- LATERAL | p result
WITH p AS (SELECT * FROM people) SELECT p.name, top.amount FROM p LEFT JOIN LATERAL (SELECT amount FROM orders WHERE person = p.id ORDER BY amount LIMIT 1) top ON true ORDER BY 1
--- an alias that is another CTE's name | a b result
WITH a AS (SELECT 1 AS n), b AS (SELECT 2 AS n) SELECT a.n AS first, b.n AS second FROM b a JOIN a b ON a.n > b.n
--- swapped aliases in a join that is typed | a b result
WITH a AS (SELECT 1 AS n), b AS (SELECT 2 AS m) SELECT a.m, b.n AS k FROM b a LEFT OUTER JOIN a b ON a.m > b.n
--- windows and DISTINCT ON | ranked result
WITH ranked AS (SELECT *, rank() OVER (PARTITION BY person ORDER BY amount DESC) AS place FROM orders)
SELECT DISTINCT ON (person) person, id, place FROM ranked ORDER BY person, place, id
--- a computed column with a name that exists | o more result
WITH o AS (SELECT id, amount FROM orders), more AS (SELECT *, amount + 1 AS amount FROM o) SELECT * FROM more ORDER BY id
--- a computed column that differs in case, on PostgreSQL | o more result
WITH o AS (SELECT id, amount FROM orders), more AS (SELECT *, amount + 1 AS "Amount" FROM o) SELECT * FROM more ORDER BY id
--- AND that is not between conditions | o some_of result
WITH o AS (TABLE orders), some_of AS (SELECT * FROM o WHERE id BETWEEN 2 AND 4 AND amount > 0 OR o.id = 1) SELECT id FROM some_of ORDER BY id
--- a column twice, and words that are no columns, on PostgreSQL | twice today result
WITH twice AS (SELECT id, id FROM people), today AS (SELECT id, true, ctid FROM people) SELECT count(*) AS n FROM twice, today
--- strings and comments that look like SQL | x result
WITH x AS (SELECT '), y AS (' AS a, $$;'--$$ AS b /* ) /* nested */ , */, E'\'' AS c, '{a} 100% :b ?' AS d -- )
) SELECT * FROM x WHERE a <> 'FROM x' -- the end
--- a string of several lines | x
WITH x AS (
    SELECT 'one
      two
    ' AS text
) SELECT * FROM x
--- no columns, on PostgreSQL | x result
WITH x AS (SELECT FROM orders) SELECT count(*) AS n FROM x
--- grouping sets and FETCH, on PostgreSQL | o result
WITH o AS (SELECT person, amount FROM orders) SELECT person, sum(amount) AS total FROM o GROUP BY ROLLUP (person) ORDER BY 2 DESC NULLS LAST FETCH FIRST 2 ROWS WITH TIES
--- functions in FROM, on PostgreSQL | generate_series result
WITH generate_series AS (SELECT 2 AS n) SELECT g, i FROM generate_series, generate_series(5, 4 + n) WITH ORDINALITY AS s(g, i) ORDER BY 1
--- a record between CTEs, on PostgreSQL | x result
WITH x AS (SELECT p AS person FROM people p) SELECT (person).name FROM x ORDER BY 1
--- keywords as names, on PostgreSQL | update values materialized result
WITH update AS (SELECT 1 AS n), values AS (SELECT n AS "from" FROM update), materialized AS (SELECT "from" AS n FROM values) SELECT n FROM materialized
