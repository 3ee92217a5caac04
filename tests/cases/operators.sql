-- Literals and precedence, where sqlparser and the engines do not all agree.

SELECT 1 + 2 * 3 - 4 / 2, 10 - 3 - 2, 100 / 10 / 5, 2 * 7 % 4, -2 * -3, + - + 1, 1 - - - 1
SELECT 1 | 2 & 4, 1 << 2 + 1, 8 >> 1 << 2, 6 & 3 | 8, ~1 & 7, 1 + 1 & 2
SELECT NOT 1 = 2, NOT TRUE OR TRUE, NOT (TRUE OR TRUE), TRUE OR FALSE AND FALSE, (TRUE OR FALSE) AND FALSE
SELECT 1 + 1 BETWEEN 1 AND 1 + 1 AND 2 > 1, 1 + 1 IN (2), 1 + NULL IS NULL, NOT NULL IS NULL
SELECT 1<-1, 1>-1, 1=-1, 1<>-1, 1*-1, 1+-1, 1<=+1
SELECT 007, 1.50, 0.0, 1.e2, 1E+2, 1e-2, .5e1, 00.5
SELECT 9007199254740993, 9223372036854775807, -9223372036854775808, 9223372036854775808, 18446744073709551616
SELECT 0.1 + 0.2, 123456789012345678901234567890.123456789, 1e308, 5e-324, 7 / 2, 7.0 / 2, -7 % 3
SELECT 'a''''b' AS p, '"' AS q, '`' AS r, '%_' AS s, '😀' AS t, 'é' AS u, ' padded ' AS v, '/*!1 x */' AS w
SELECT 'two
  lines' AS s
SELECT 'a\\b' AS p, 'a\nb' AS q, 'a\%b' AS r, 'a\qb' AS s, length('\0\Z\b\r\t\_') AS t
SELECT id -- a comment with ' and "
  FROM a /* and ' here */ WHERE id = 1 --
SELECT 1 /*+ MAX_EXECUTION_TIME(1) */ + /***/ 2 /* * / */ AS n

-- expect: agreement
SELECT 1 = 1 = 1
SELECT 1 < 2 = TRUE
SELECT 3 > 2 > 1
SELECT 1 = 2 IS FALSE
SELECT 1 = NULL IS NULL
SELECT NULL IS NULL IS NULL
SELECT NULL IS NULL = TRUE
SELECT 1 IS NULL + 1
SELECT 2 = 2 IN (TRUE)
SELECT 1 IN (1) IN (TRUE)
SELECT 1 IN (1) + 1
SELECT 0 = 0 BETWEEN 0 AND 2
SELECT 5 BETWEEN 1 AND 9 = TRUE
SELECT 5 BETWEEN 1 AND 9 BETWEEN 0 AND 1
SELECT 1 BETWEEN 0 = 0 AND 2
SELECT 'a' LIKE 'a' = TRUE
SELECT 'ab' LIKE 'a' || '%'
SELECT 'a%' LIKE 'a' || '!%' ESCAPE '!' AND TRUE
SELECT 'a%' LIKE 'a!%' ESCAPE substr('!?', 1, 1)
SELECT 'a\b' LIKE 'a\b' ESCAPE ''
SELECT TRUE = NOT FALSE
SELECT 1 + NOT 0
SELECT - NOT 0
SELECT NOT 1 + 1
SELECT NOT 0 BETWEEN 2 AND 3
SELECT ! 1 + 1
SELECT ! 0 = 2
SELECT ~~5
SELECT -~5
SELECT 2 ^ 3 * 2, -2 ^ 2, 2 * 3 ^ 2, 2 ^ -1
SELECT 1 || 0 AND 0, 1 || 2 * 3
SELECT 1 OR 1 XOR 1, 1 XOR 1 AND 0
SELECT 1 && 0 || 1
SELECT 5 # 3
SELECT 7 DIV 2 * 2, 7 MOD 4 MOD 2, 1 + 7 MOD 4
SELECT 1 == 1
SELECT 1!=-1
SELECT 5%-2
SELECT 1<=>1<=>1
SELECT 2--1
SELECT 2-- 1
SELECT 1 IS DISTINCT FROM 2 AND FALSE
SELECT 1 IS DISTINCT FROM 2 = TRUE
SELECT 1 IS 1, 1 IS NOT 2, 1 IS 2 - 1
SELECT 1 NOT NULL
SELECT 1 IN ()
SELECT 1x
SELECT 1e
SELECT 1.5x
SELECT 1e2x
SELECT 1.FROM a
SELECT 0x1F, 0xff + 1
SELECT 0X1F
SELECT 0b101 + 0
SELECT 0o17
SELECT 1_000.5
SELECT 0xFFFFFFFFFFFFFFFF
SELECT x'4a', X'4A', x''
SELECT b'101', B'1'
SELECT N'text', n'it''s'
SELECT E'a\tb' AS s
SELECT ('a' 'b') = 'ab' AS joined
SELECT 'a'
  'b' AS joined
SELECT "no such column"  FROM a WHERE 1 = 0 AND nothing_here
SELECT 1 AS ""
SELECT 1 AS "a""b", 2 AS "a b", 3 AS "1", 4 AS "*"
SELECT 1 AS `a``b`
SELECT 1 AS [a b]
SELECT 1 AS 'a''b'
SELECT 1 AS a$b, 2 AS _c, 3 AS é, 4 AS 名前
SELECT 1 AS an_alias_that_is_longer_than_the_sixty_three_bytes_that_postgres_keeps_of_a_name
SELECT 1 /* never closed
SELECT 1,
SELECT id, FROM a
SELECT count() FROM a
SELECT count (*) FROM a
SELECT abs (-1)
