-- Statistics to call from SQL. SDQL lends a statement the macros that it calls; in plain DuckDB,
-- run this file first. Names that start with sdql_ are helpers.


-- Distributions, which DuckDB lacks. Each tail keeps its relative accuracy when it is tiny.

-- The incomplete beta function by its continued fraction, which converges below the mean.
CREATE TEMP MACRO sdql_beta_fraction(x, a, b) AS
    exp(a * ln(x) + b * ln(1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a
    / list_reduce(
        range((25 + 5 * cbrt(least(a, b)) + 2 * ln(1 + a + b))::BIGINT, -1, -1)::DOUBLE[],
        lambda rest, m:
            1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
            / (1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / rest),
        1::DOUBLE);

CREATE TEMP MACRO sdql_beta_cdf(x, a, b) AS
    CASE WHEN x <= 0 THEN 0
         WHEN x >= 1 THEN 1
         WHEN x < (a + 1) / (a + b + 2) THEN sdql_beta_fraction(x, a, b)
         ELSE 1 - sdql_beta_fraction(1 - x, b, a) END;

-- The upper tail of F. The square of Student's t is F with df1 = 1.
CREATE TEMP MACRO sdql_f_tail(f, df1, df2) AS
    sdql_beta_cdf(df2 / (df2 + df1 * f), df2 / 2, df1 / 2);

-- The F that has this upper tail, by bisection on its logarithm.
CREATE TEMP MACRO sdql_f_critical(tail, df1, df2) AS
    exp(list_reduce(
        [32 / 2 ^ halvings FOR halvings IN range(38)],
        lambda guess, step: guess + step * sign(sdql_f_tail(exp(guess), df1, df2) - tail),
        0::DOUBLE));

-- The upper incomplete gamma function: a series near zero, and a continued fraction beyond.
CREATE TEMP MACRO sdql_gamma_tail(x, a) AS
    CASE WHEN x <= 0 THEN 1
         WHEN x < a + 4 THEN 1 - exp(a * ln(x) - x - lgamma(a + 1)) * list_reduce(
             range((28 + 8 * sqrt(a))::BIGINT, 0, -1)::DOUBLE[],
             lambda rest, m: 1 + rest * x / (a + m),
             1::DOUBLE)
         ELSE exp(a * ln(x) - x - lgamma(a)) / list_reduce(
             range((24 + 3 * sqrt(a))::BIGINT, 0, -1)::DOUBLE[],
             lambda rest, m: x + 2 * m - 1 - a - m * (m - a) / rest,
             x::DOUBLE) END;

CREATE TEMP MACRO sdql_normal_cdf(z) AS
    (z > 0)::INTEGER + if(z > 0, -0.5, 0.5) * sdql_gamma_tail(z * z / 2, 0.5::DOUBLE);

-- The chance that k standard normal values span more than a width. The integral runs over the
-- largest value z, with a^n - b^n factored so that nothing cancels.
CREATE TEMP MACRO sdql_range_tail(width, k) AS
    least(1, k * 0.25 / sqrt(2 * pi()) * list_sum([
        exp(-point.z * point.z / 2) * point.low
            * list_sum([point.high ^ j * (point.high - point.low) ^ (k - 2 - j) FOR j IN range(k - 1)])
        FOR point IN [
            {z: z, high: sdql_normal_cdf(z), low: sdql_normal_cdf(z - width)}
            FOR z IN [width / 2 + node / 4 FOR node IN range(-28, 29)]]]));

CREATE TEMP MACRO sdql_range_critical(tail, k) AS
    list_reduce(
        [8 / 2 ^ halvings FOR halvings IN range(30)],
        lambda guess, step: guess + step * sign(sdql_range_tail(guess, k) - tail),
        16::DOUBLE);

CREATE TEMP MACRO sdql_checked_alpha(alpha) AS
    if(alpha > 0 AND alpha < 1, alpha::DOUBLE, error('alpha takes a number between 0 and 1'));


-- Long form: each row is the value of one unit (an item, a block) from one judge (a rater, a
-- method). Only the units that have a value from every judge are kept.
CREATE TEMP MACRO sdql_complete(source, unit_column, judge_column, value_column) AS TABLE
    WITH sdql_given AS (
        SELECT unit_column AS sdql_unit, judge_column AS sdql_judge, value_column AS sdql_value
        FROM query_table(source)),
    sdql_cells AS (
        SELECT sdql_unit AS unit, sdql_judge AS judge,
               any_value(sdql_value) FILTER (sdql_value::VARCHAR NOT IN ('nan', '-nan')) AS value,
               count(*) AS n_rows
        FROM sdql_given GROUP BY ALL),
    sdql_counted AS (
        SELECT *, count(DISTINCT judge) OVER () AS k, count(DISTINCT unit) OVER () AS n_given,
               count(value) OVER (PARTITION BY unit) AS n_values
        FROM sdql_cells
        WHERE CASE
            WHEN unit IS NULL OR judge IS NULL
                THEN error('a row has NULL for its item, rater, block or method; leave it out')
            WHEN n_rows > 1
                THEN error(format('{} rows are for "{}" and "{}"; reduce them to one with GROUP BY',
                                  n_rows, unit::VARCHAR, judge::VARCHAR))
            ELSE true END),
    sdql_kept AS (FROM sdql_counted WHERE n_values = k),
    sdql_size AS (
        SELECT CASE
            WHEN count(DISTINCT judge) >= 2 AND count(DISTINCT unit) >= 2 THEN count(DISTINCT unit)
            ELSE error('this needs two or more raters or methods, and two or more items or blocks'
                       || ' that have a value from each of them') END AS n
        FROM sdql_kept)
    SELECT unit, judge, value, k, n, n_given - n AS n_left_out
    FROM sdql_size LEFT JOIN sdql_kept ON true WHERE n > 0;


-- Gwet, "Computing inter-rater reliability and its variance in the presence of high agreement".
CREATE TEMP MACRO gwet_ac1(source, item, rater, rating, categories := NULL, alpha := 0.05) AS TABLE
    WITH sdql_ratings AS MATERIALIZED (FROM sdql_complete(source, item, rater, rating)),
    sdql_votes AS (
        SELECT unit, value, n, k, n_left_out, count(*) AS r,
               sum(count(*)) OVER (PARTITION BY value) / (n * k) AS share,
               count(DISTINCT value) OVER () AS n_used,
               CASE WHEN categories IS NULL THEN greatest(n_used, 2)
                    WHEN categories >= greatest(n_used, 2) THEN categories::BIGINT
                    ELSE error('categories must be at least ' || greatest(n_used, 2)) END AS q
        FROM sdql_ratings GROUP BY unit, value, n, k, n_left_out),
    sdql_items AS (
        SELECT n, k, q, n_left_out,
               sum(r * (r - 1)) / (k * (k - 1)) AS own_agreement,
               sum(r * (1 - share) ORDER BY value) / (k * (q - 1)) AS own_chance
        FROM sdql_votes GROUP BY unit, n, k, q, n_left_out),
    sdql_means AS (
        SELECT avg(own_agreement ORDER BY own_agreement) AS agreement,
               avg(own_chance ORDER BY own_chance) AS chance,
               (agreement - chance) / (1 - chance) AS ac1
        FROM sdql_items),
    sdql_terms AS (
        SELECT *, (own_agreement - chance - 2 * (1 - ac1) * (own_chance - chance))
                  / (1 - chance) AS term
        FROM sdql_items, sdql_means),
    sdql_estimate AS MATERIALIZED (
        SELECT n, k, q, n_left_out, agreement, chance, ac1,
               stddev_samp(term ORDER BY term) / sqrt(n) AS standard_error,
               sdql_checked_alpha(alpha) AS outside
        FROM sdql_terms GROUP BY n, k, q, n_left_out, agreement, chance, ac1),
    sdql_margin AS MATERIALIZED (
        SELECT *, standard_error * sqrt(sdql_f_critical(outside, 1, n - 1)) AS margin,
               if(ac1 = 0, 0, (ac1 / standard_error) ^ 2) AS t_squared
        FROM sdql_estimate)
    SELECT ac1, ac1 - margin AS ac1_low, least(ac1 + margin, 1) AS ac1_high, standard_error,
           sdql_f_tail(t_squared, 1, n - 1) AS p_value, agreement, chance AS chance_agreement,
           n AS items, n_left_out AS items_left_out, k AS raters, q AS "categories"
    FROM sdql_margin;


-- The one-way forms of Shrout and Fleiss, "Intraclass correlations: uses in assessing rater
-- reliability". Both are 1 - c / (F + c - 1), with c = k for one rater and 1 for the panel's mean.
CREATE TEMP MACRO icc(source, item, rater, rating, alpha := 0.05) AS TABLE
    WITH sdql_ratings AS MATERIALIZED (FROM sdql_complete(source, item, rater, rating)),
    sdql_items AS (
        SELECT n, k, n_left_out, avg(value::DOUBLE ORDER BY value) AS mean,
               var_samp(value::DOUBLE ORDER BY value) AS spread
        FROM sdql_ratings GROUP BY unit, n, k, n_left_out),
    sdql_anova AS MATERIALIZED (
        SELECT n, k, n_left_out, n - 1 AS df1, n * (k - 1) AS df2,
               nullif(k * var_samp(mean ORDER BY mean) / avg(spread ORDER BY spread),
                      'nan'::DOUBLE) AS f,
               sdql_checked_alpha(alpha) / 2 AS each_side
        FROM sdql_items GROUP BY n, k, n_left_out),
    sdql_limits AS MATERIALIZED (
        SELECT *, sdql_f_tail(f, df1, df2) AS p_value,
               [f / sdql_f_critical(side, df1, df2)
                FOR side IN [each_side, 1 - each_side]] AS limits
        FROM sdql_anova)
    SELECT form, reliability_of, 1 - c / (f + c - 1) AS icc,
           1 - c / (limits[1] + c - 1) AS icc_low, 1 - c / (limits[2] + c - 1) AS icc_high,
           f AS f_statistic, p_value, n AS items, n_left_out AS items_left_out, k AS raters
    FROM sdql_limits,
         (VALUES ('ICC(1,1)', 'one rater', k), ('ICC(1,k)', 'the mean of the raters', 1))
             AS sdql_forms(form, reliability_of, c)
    ORDER BY form;


-- Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets".
CREATE TEMP MACRO friedman(source, block, method, score, higher_is_better := true, alpha := 0.05)
AS TABLE
    WITH sdql_scores AS MATERIALIZED (FROM sdql_complete(source, block, method, score)),
    sdql_ranks AS (
        SELECT *, count(*) OVER (PARTITION BY unit, value::DOUBLE) AS n_tied,
               rank() OVER (PARTITION BY unit ORDER BY value::DOUBLE * if(higher_is_better, -1, 1))
               + (n_tied - 1) / 2 AS place
        FROM sdql_scores),
    sdql_methods AS MATERIALIZED (
        SELECT judge, n, k, n_left_out, sum(place) AS total, sum(n_tied * n_tied - 1) AS ties
        FROM sdql_ranks GROUP BY ALL),
    sdql_test AS MATERIALIZED (
        SELECT k AS n_methods, sqrt(k * (k + 1) / (12 * n)) AS scale,
               1 - sum(ties) / (n * k * (k * k - 1)) AS untied,
               sum((total - n * (k + 1) / 2) ^ 2) / (n * scale) ^ 2 / nullif(untied, 0)
                   AS chi_squared,
               sdql_checked_alpha(alpha) AS outside
        FROM sdql_methods GROUP BY n, k),
    sdql_verdict AS MATERIALIZED (
        SELECT chi_squared, sdql_gamma_tail(chi_squared / 2, (n_methods - 1) / 2) AS p_value,
               scale * sdql_range_critical(outside, n_methods) AS critical_difference
        FROM sdql_test)
    SELECT judge AS "method", total / n AS mean_rank, critical_difference, chi_squared, p_value,
           n AS blocks, n_left_out AS blocks_left_out
    FROM sdql_methods, sdql_verdict ORDER BY mean_rank, judge;

CREATE TEMP MACRO nemenyi(source, block, method, score, higher_is_better := true, alpha := 0.05)
AS TABLE
    WITH sdql_ranked AS MATERIALIZED (
        SELECT *, count(*) OVER () AS k
        FROM friedman(source, block, method, score,
                      higher_is_better := higher_is_better, alpha := alpha)
             AS sdql_friedman(judge)),
    sdql_pairs AS MATERIALIZED (
        SELECT one.*, other.judge AS other_judge, other.mean_rank AS other_rank,
               other_rank - one.mean_rank AS difference,
               difference / sqrt(one.k * (one.k + 1) / (12 * one.blocks)) AS studentized
        FROM sdql_ranked one JOIN sdql_ranked other
          ON (one.mean_rank, one.judge) < (other.mean_rank, other.judge))
    SELECT judge AS better, other_judge AS worse, difference, critical_difference,
           sdql_range_tail(studentized, k) AS p_value,
           coalesce(sdql_pairs.p_value <= alpha AND difference > critical_difference, false)
               AS differ
    FROM sdql_pairs ORDER BY mean_rank, judge, other_rank, other_judge;
