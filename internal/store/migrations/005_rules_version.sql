-- rules is the version of the rules that made a verdict. rejudged_from is 0 if new
-- events led to the verdict, and otherwise the as_of of the last one that they led to.
ALTER TABLE verdicts
    ADD COLUMN IF NOT EXISTS rules UInt32 DEFAULT 1 CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS rejudged_from UInt64 CODEC(ZSTD(1));

-- The slices of each pass that judges a tenant's history again. The latest slice
-- of the highest pass says how far that has come.
CREATE TABLE IF NOT EXISTS rejudgings (
    tenant  LowCardinality(String),
    pass    UInt64,
    at      DateTime64(9, 'UTC') DEFAULT now64(9),
    rules   UInt32,
    size    UInt64,
    after   UInt64,
    reached UInt64,
    marker  UInt64
) ENGINE = MergeTree
ORDER BY (tenant, pass, at)
SETTINGS index_granularity = 512, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';
