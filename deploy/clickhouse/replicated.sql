-- Run on each replica before Backtrail first starts. In a database with this
-- engine, Backtrail makes replicated tables, and writes and reads by quorum.
-- Untested: see docs/operations.md#replicated-tables.
CREATE DATABASE backtrail ENGINE = Replicated('/clickhouse/backtrail/{shard}', '{shard}', '{replica}');
